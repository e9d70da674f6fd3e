"""`drew export`."""

import asyncio
import os
from pathlib import Path

from tests.conftest import in_docker, with_light_cli
from tests.rig import programs
from tests.rig.agent import commit, push_new
from tests.rig.repository import git
from tests.standins.model import KEY


@in_docker
async def test_an_export_has_the_work_and_its_line_resumes_the_session_with_the_real_cli(world, tmp_path):
    work = f"{push_new('drew/x')} && {commit('unpushed.py')} && echo loose > loose.py && git rm -q README.md"
    thread, _ = await world.run(f"{work} && git config alias.planted '!true'", text="fix the cart")
    ran = await world.drew("export", thread.chat.id, "my export")
    checkout = tmp_path / "my export/checkout"
    assert git(checkout, "status", "--short", "--branch").splitlines() == ["## drew/x", " D README.md", "?? loose.py"]
    assert git(checkout, "log", "--format=%s", "origin/drew/x..") == "Change unpushed.py"
    assert "planted" not in (checkout / ".git/config").read_text()
    assert "not an empty folder" in (await world.drew("export", thread.chat.id, "my export")).err

    env = {"PATH": f"{Path(programs.claude()).parent}:{os.defpath}", "HOME": str(tmp_path / "person")}
    env |= {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": world.model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    resumed = await asyncio.create_subprocess_shell(f"{ran.out.strip()} -p 'go on' </dev/null >/dev/null", env=env)
    assert await resumed.wait() == 0
    request = world.model.requests[-1]
    assert request.session == thread.chat.session.id and "fix the cart" in request.conversation


@with_light_cli
async def test_an_export_has_the_work_and_the_session_after_the_workspace_is_deleted(world, tmp_path):
    await world.start(chat_max_workspaces=1)
    thread, _ = await world.run(f"{commit()} && echo loose > loose.py", text="what is in the cart?")
    await world.run()
    ran, folder = await world.drew("export", thread.chat.id, "deleted"), tmp_path / "deleted"
    assert ran.code == 0 and "claude --resume" in ran.out
    assert [(folder / "checkout" / name).read_text() for name in ("fix.py", "loose.py")] == ["fixed\n", "loose\n"]
    assert any("what is in the cart?" in file.read_text() for file in folder.rglob("*.jsonl"))
    assert (folder / "saved/work-1.bundle").exists()
