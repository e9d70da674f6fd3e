"""A chat that holds further repositories, in real turns."""

import pytest

from tests.conftest import in_docker, on_runners, with_light_cli
from tests.rig.agent import commit, push_new
from tests.rig.repository import git
from tests.standins.slack import ALICE, BOB
from tests.worker.commands import run_commands
from tests.worker.gateway.github.test_gh import show_gh_the_host

pytestmark = with_light_cli

API = "$DREW_REPOS_DIR/acme/api"


@pytest.mark.contract
@on_runners("remote")
async def test_a_repository_that_joins_is_set_up_saved_and_exported_like_the_first(world):
    api = world.add_repo("acme/api", setup="echo $DREW_REPO > .git/set-up")
    api.commit("main", {"CLAUDE.md": "Rules of the API.\n", ".claude/settings.json": '{"env": {"FROM_API": "1"}}'})
    await world.start(chat_max_workspaces=1)
    thread, _ = await world.run(commit("in_shop.py"), text="please add a tax")
    session = thread.chat.session.id

    work = f"{push_new('drew/tax')} >/dev/null 2>&1; {commit('in_api.py')}; echo loose > loose.py"
    commands = (f"cd {API} && cat cart.py >/dev/null", "cat .git/set-up; echo $FROM_API", work)
    _, [_, set_up, _] = await world.run(*commands, text="now fix it in acme/api too", thread=thread)
    last = world.model.requests[-1]
    assert set_up == "acme/api" and last.session == session
    assert "/repos/acme/api. Checkout: branch main. It is at the remote head." in last.prompt
    assert "`git show origin/HEAD:CLAUDE.md`" in last.prompt and "Rules of the API" not in last.conversation
    assert api.head("drew/tax") and not world.repo.head("drew/tax")

    async def check_export(name):
        assert (await world.drew("export", thread.chat.id, name)).code == 0
        exported = world.folder / name
        assert (exported / "checkout/in_shop.py").exists() and not (exported / "checkout/in_api.py").exists()
        assert git(exported / "repos/acme/api", "status", "--short") == "?? loose.py"
        assert (exported / "repos/acme/api/in_api.py").exists()

    await check_export("live")
    await world.run()
    assert thread.chat.workspace.evicted
    await check_export("evicted")
    fetch = "git fetch -q $DREW_SAVED_DIR/work-2+acme+api.bundle 'refs/*:refs/old/*'"
    _, [restored] = await world.run(f"cd {API} && {fetch} && git show old/saved/uncommitted:loose.py", thread=thread)
    assert restored == "loose" and "work-2+acme+api.bundle" in world.model.requests[-1].prompt


@pytest.mark.contract
@in_docker
async def test_a_further_checkout_is_mounted_for_its_set_up_a_turn_a_copy_and_an_export(world):
    api = world.add_repo("acme/api", setup="echo $DREW_REPO > .git/set-up")
    await world.start(slack={"writers": [ALICE]})
    work = f"cd {API}; cat .git/set-up; {push_new('drew/tax')} >/dev/null 2>&1; echo loose > loose.py"
    thread, [set_up] = await world.run(work, text="fix the tax in acme/shop and acme/api")
    assert set_up.startswith("acme/api") and api.head("drew/tax") and not world.repo.head("drew/tax")

    _, [seen] = await world.run(f"cd {API}; cat loose.py; rm loose.py", text="is it safe?", thread=thread, user=BOB)
    assert seen == "loose"

    assert (await world.drew("export", thread.chat.id, "exported")).code == 0
    assert git(world.folder / "exported/repos/acme/api", "status", "--short") == "?? loose.py"


async def test_gh_knows_each_checkout_and_one_that_cannot_be_fetched_costs_only_itself(world, monkeypatch):
    show_gh_the_host(monkeypatch, "http://github.localhost")
    other, gone = world.add_repo("tools/shop", setup="echo no such tool; false"), world.add_repo("acme/gone")
    await world.start()
    gone.path.rename(gone.path.with_name("moved"))
    there = "cd $DREW_REPOS_DIR/tools/shop"
    name = "gh api 'repos/{owner}/{repo}' --jq .full_name"
    commands = [
        f"{there} && {push_new('drew/tax')} && gh pr create --fill",
        f"{there} && git worktree add -q ~/tree && cd ~/tree && {name}",
        f"{there} && git clone -q . ~/copy && cd ~/copy && {name}",
        name,
        f"cd / && {name}",
    ]
    thread, results = await run_commands(world, commands, text="fix the tax in acme/shop, tools/shop and acme/gone")

    expected = ("tools/shop/pull/", "tools/shop", "tools/shop", "acme/shop", "acme/shop")
    assert [ran for ran, text in zip(results, expected, strict=True) if ran.code or text not in ran.output] == []
    assert [watch.repo for watch in thread.chat.watches] == ["tools/shop"] and other.head("drew/tax")
    prompt = world.model.requests[-1].prompt
    assert "The checkout of acme/gone, in " in prompt and "It said: no such tool" in prompt
