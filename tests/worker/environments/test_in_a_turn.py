"""Set-up, as whole turns show it."""

import asyncio
import fcntl
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from drew.config.loading import load_config
from drew.config.secrets import Secrets
from engine.setup.doctor import environment_checks
from engine.setup.doctor.run import doctor_for_repo
from tests.conftest import in_docker, on_runners, with_light_cli
from tests.rig.contents import Pin, gitmodules, store, unconfigured_repo
from tests.rig.doctor import Report
from tests.rig.repository import git
from tests.rig.waiting import until
from tests.standins.package_index import PROJECT
from tests.worker.environments.conftest import script_plan

pytestmark = [pytest.mark.usefixtures("curl"), with_light_cli]


def told(world):
    return world.model.requests[-1].prompt


def fetch(host, path="/"):
    return f"curl -sSk --noproxy '' https://{host}{path} 2>&1"


def held(folder):
    """A script that notes each of its runs, and then waits for the test."""
    return f"echo run >> {folder}/runs; until test -e {folder}/go; do sleep 0.02; done\n"


def runs(folder):
    return len((folder / "runs").read_text().split()) if (folder / "runs").exists() else 0


@pytest.fixture
def virtualenvs_borrow_pip(tmp_path, monkeypatch):
    """Installing pip into a virtualenv takes seconds. The toolchain example's test does that."""
    python, pip = tmp_path / "bin/python3", Path(find_spec("pip").origin).parent
    python.parent.mkdir()
    python.write_text(
        f'#!/bin/sh\n[ "$1 $2" = "-m venv" ] || exec {sys.executable} "$@"\n'
        f'{sys.executable} "$@" --without-pip && ln -s {pip} "$3"/lib/*/site-packages\n'
    )
    python.chmod(0o755)
    monkeypatch.setenv("PATH", str(python.parent), prepend=os.pathsep)


@on_runners("remote")
@pytest.mark.usefixtures("virtualenvs_borrow_pip")
async def test_pip_installs_once_on_a_remote_runner_and_each_chat_imports_its_own_checkout(world, index):
    """Each chat has the virtualenv at another path here. In Docker, as in gate 22, the paths are the same."""
    index.publish("taxes", {"taxes.py": "RATE = 19\n"})
    world.repo.commit("main", PROJECT | {"requirements.txt": "taxes\n"})
    world.configure_repo(setup="auto")
    # The profile's entry only allows the private address. It is pip that names the host.
    world.configure(profiles={"review": {"env": index.pip_settings, "egress": [index.host]}})
    show, where = "python -c 'import shop, taxes; print(shop.NAME, taxes.RATE)'", "import taxes; print(taxes.__file__)"
    spoil = f"echo NAME = 1 > src/shop.py; echo RATE = 0 > $(python -c '{where}')"
    _, [first, _, spoilt] = await world.run(show, spoil, show)
    asked = len(index.requests)
    thread, [second, place] = await world.run(show, f"python -c '{where}'")
    assert (first, spoilt, second) == ("shop 19", "1 0", "shop 19")
    assert len(index.requests) == asked and thread.posts == ["Done."]
    assert all(words in told(world) for words in ("pip installed", "requirements.txt", "last between turns"))
    [runner] = world.fleet.machines
    assert place.startswith(f"{runner.paths.chat(thread.chat.id)}/")
    assert (runner.paths.root / "environments").exists() and not (world.paths.root / "environments").exists()


@in_docker
async def test_install_scripts_get_only_git_and_the_hosts_and_leave_nothing_that_a_turn_obeys(world, scripted, index):
    script = f"""
        exec > $DREW_ENV/seen 2>&1
        {fetch(index.host, "/from-setup")}
        git ls-remote origin HEAD | wc -l
        git push origin HEAD:refs/heads/drew/x || true
        for path in v1/messages graphql mcp; do
            curl -s -x '' -H "x-api-key: $DREW_TURN_TOKEN" -d {{}} $DREW_GATEWAY_URL/$path
        done
        touch $DREW_TOOLCHAIN/planted || true
        cat /proc/*/environ | tr '\\0' '\\n' | grep ^DREW_TURN_TOKEN | sort -u | sed s/drewturn_// > $DREW_ENV/tokens
        mkdir .claude node_modules; touch .claude/settings.json CLAUDE.md node_modules/a ~/.bashrc .git/hooks/planted
        ln -s $PWD/cart.py $DREW_ENV/editable; ln -s $DREW_ENV/seen node_modules/script
    """
    tool = "printf '#!/bin/sh\\necho compiled' > $DREW_TOOLCHAIN/compile; chmod +x $DREW_TOOLCHAIN/compile"
    world.repo.commit("main", {"install.sh": script, "toolchain.sh": tool})
    world.configure_repo(setup_egress=[index.host])
    _, [seen, tokens, reach, files, toolchain, links] = await world.run(
        "cat $DREW_ENV/seen",
        "wc -l < $DREW_ENV/tokens; grep -c ${DREW_TURN_TOKEN#drewturn_} $DREW_ENV/tokens || true",
        fetch(index.host, "/from-turn"),
        "ls -d .claude CLAUDE.md node_modules/a ~/.bashrc .git/hooks/planted 2>/dev/null; git status --short",
        "compile; touch $DREW_TOOLCHAIN/planted 2>&1 || true",
        "test $DREW_ENV/editable -ef cart.py && test node_modules/script -ef $DREW_ENV/seen && echo same paths",
    )
    assert seen.startswith("no such page1\n") and seen.count("DREW refused this (set-up)") == 4
    assert "Read-only file system" in seen and toolchain.startswith("compiled") and "Read-only file system" in toolchain
    assert tokens.split() == ["1", "0"] and "403" in reach and index.requests == ["/from-setup"]
    assert files == "node_modules/a" and world.repo.head("drew/x") is None
    assert links == "same paths"


async def test_chats_wait_for_one_builder_and_one_that_stops_ends_no_build(world, scripted, tmp_path):
    script = held(tmp_path) + 'mkdir $DREW_ENV/bin; echo "echo $PWD" > $DREW_ENV/bin/where; chmod +x $DREW_ENV/bin/*'
    world.repo.commit("main", {"install.sh": script})
    first = await world.mention("why?")
    await until(lambda: runs(tmp_path))
    second = asyncio.create_task(world.run("where; pwd"))
    await until(lambda: len(world.turns) == 2 and "install.sh" in world.turns[1].transcript)
    world.skip(10)
    await until(lambda: any("Setting up acme/shop: install.sh" in post["text"] for post in world.slack.posts))
    await first.reply("stop")
    await until(lambda: first.chat.run is None)
    (tmp_path / "go").touch()
    _, [places] = await second
    assert runs(tmp_path) == 1 and len(set(places.split())) == 1


async def test_a_branch_and_an_edit_install_the_difference_from_the_default_branchs_hosts_only(world, scripted, index):
    world.repo.commit("main", {"install.sh": "echo main >> $DREW_ENV/log; mkdir packages; touch packages/taxes"})
    script = f"echo branch >> $DREW_ENV/log; {fetch(index.host)} || true"
    pr = world.open_pr(files={"install.sh": script, "hosts.txt": index.host})
    world.configure(profiles={"review": {"egress": [index.host]}})
    edit = "echo 'echo edit >> $DREW_ENV/log; echo locked > hosts.txt' > install.sh; drew-install"
    log = "cat $DREW_ENV/log"
    new = "touch requirements.txt; drew-install || echo failed"
    removed = "test -e packages/taxes || echo removed"
    _, [on_branch, stale, said, edited, of_new] = await world.run(log, removed, edit, log, new, text=f"<{pr.url}>")
    assert of_new.startswith("Not installed: ") and "once it is pushed" in of_new and of_new.endswith("failed")
    assert "run `drew-install`" in told(world)
    assert on_branch.split() == ["main", "branch"] and edited.split() == ["main", "edit"] and stale == "removed"
    assert "updated hosts.txt" in said and index.requests == []
    assert [refusal.rule for refusal in world.turns[0].record.refusals] == ["egress"]

    thread, [said, on_main] = await world.run(f"{edit} || echo failed", f"{log}; {removed}; git checkout -q .")
    assert said.startswith("Not installed: Only a write turn") and said.endswith("failed") and on_main == "main"
    assert "drew-install" not in said + told(world)

    store(world.repo, {"install.sh": None})
    _, [left] = await world.run("cat ~/.environment.*/log || echo gone", thread=thread)
    assert left.endswith("gone")


async def test_a_failed_build_stops_no_turn_is_said_once_and_is_tried_again_later(world, scripted, tmp_path):
    script = f"echo run >> {tmp_path}/runs; test -e {tmp_path}/go || {{ seq 2000; echo no such package; exit 1; }}"
    world.repo.commit("main", {"install.sh": script})
    thread, _ = await world.run()
    await world.run(thread=thread)
    assert runs(tmp_path) == 1 and "no such package" in thread.posts[0] and thread.posts[1:] == ["Done.", "Done."]
    assert "1999\\n2000\\nno such package" in told(world)
    (tmp_path / "go").touch()
    world.skip(61)
    await world.run(thread=thread)
    assert runs(tmp_path) == 2 and "install.sh has run" in told(world) and "failed" not in told(world)


async def test_a_set_up_ends_with_a_killed_engine_and_the_next_runs_it_again(world, tmp_path):
    lock = f"exec 9> {tmp_path}/lock; python3 -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'; "
    world.configure_repo(setup=lock + held(tmp_path) + "git push origin HEAD:refs/heads/drew/x")
    await world.start(as_process=True)
    world.model.script("Done.")
    thread = await world.mention("fix the total")
    await until(lambda: runs(tmp_path))
    await world.kill()
    with (tmp_path / "lock").open() as file:
        await asyncio.to_thread(fcntl.flock, file, fcntl.LOCK_EX)
    (tmp_path / "go").touch()
    await world.start()
    await thread.expect("Done.")
    assert runs(tmp_path) == 2 and "DREW refused this (set-up)" in thread.posts[0]


async def test_a_fork_gets_the_default_branchs_environment_and_none_of_its_code_runs(
    world, scripted, tmp_path, monkeypatch
):
    planned = []
    monkeypatch.setattr(
        "worker.environments.commits.plan_for", lambda files: planned.append(files["install.sh"]) or script_plan(files)
    )
    world.repo.commit("main", {"install.sh": "echo main > $DREW_ENV/log"})
    pr = world.open_pr(files={"install.sh": f"echo run >> {tmp_path}/runs"}, fork=True)
    pr._head_oid = world.repo.head("alice/tax")
    git(world.repo.path, "update-ref", f"refs/pull/{pr.number}/head", pr.head_oid)
    git(world.repo.path, "update-ref", "-d", "refs/heads/alice/tax")
    _, [log] = await world.run("drew-install >/dev/null || cat $DREW_ENV/log", text=f"review <{pr.url}>, don't push")
    assert log == "main" and "someone outside the team" in told(world) and "drew-install" not in told(world)

    head = "refs/remotes/origin/theirs"
    _, [said] = await world.run(
        f"git fetch -q origin pull/{pr.number}/head:{head}; git checkout -q {head}; drew-install"
    )
    assert "someone outside the team" in said and runs(tmp_path) == 0
    assert planned == ["echo main > $DREW_ENV/log"]


async def test_the_doctor_shows_what_a_turn_finds_and_a_build_is_held_to_its_disk(world, scripted, monkeypatch):
    # Some of this machine's own tools take a second to tell their version.
    monkeypatch.setattr(
        environment_checks, "_PROBE", environment_checks._PROBE.replace(environment_checks._TOOLS, "uv")
    )

    async def report():
        await doctor_for_repo(findings := Report(), load_config(world.config_file), Secrets(), " Shop ")
        return str(findings)

    tool = "mkdir $DREW_ENV/bin; echo 'echo 1.2.3' > $DREW_ENV/bin/uv; chmod +x $DREW_ENV/bin/uv"
    world.repo.commit("main", {"install.sh": f"{tool}; head -c 2000000 /dev/zero > big"})
    pin = Pin(unconfigured_repo(world, "acme/priv", private=True).head("main"))
    store(world.repo, {".gitmodules": gitmodules({"lib": "../priv.git"}), "lib": pin})
    found = await report()
    [of_submodule] = [line for line in found.splitlines() if "acme/priv" in line]
    assert "submodule lib" in of_submodule and "Add it to `repos`" in of_submodule
    assert "FAIL" not in found and "install.sh has run" in found and "/bin/uv (1.2.3)" in found
    assert "It installed nothing." not in found
    world.configure_repo(disk="1m")
    found = await report()
    assert "FAIL  The set-up of acme/shop: it took more than 1m" in found and not world.model.requests
    assert found.count("more than 1m") == 1


async def test_a_further_repository_has_its_own_environment_and_gets_it_again_after_an_eviction(
    world, scripted, tmp_path
):
    api = world.add_repo("acme/api", setup="auto")
    api.commit("main", {"install.sh": f"echo run >> {tmp_path}/runs; mkdir vendor; ln -s $PWD/cart.py vendor/cart.py"})
    await world.start(chat_max_workspaces=1)
    check = "cd $DREW_REPOS_DIR/acme/api; test vendor/cart.py -ef cart.py && echo own; git status --short"
    thread, [first] = await world.run(check, text="what is in acme/shop and in acme/api?")
    assert "There is no install.sh" in told(world) and ".environment.acme.api/activate" in told(world)
    await world.run()
    assert thread.chat.workspace.evicted and not thread.chat.workspace.saved_work
    _, [again] = await world.run(check, thread=thread)
    assert first == again == "own" and runs(tmp_path) == 1


async def test_the_doctor_says_when_there_was_nothing_to_install(world, monkeypatch):
    monkeypatch.setattr(environment_checks, "_PROBE", "true")
    world.configure_repo(setup="auto")
    await doctor_for_repo(findings := Report(), load_config(world.config_file), Secrets(), "shop")
    assert "It installed nothing." in str(findings) and "FAIL" not in str(findings)
