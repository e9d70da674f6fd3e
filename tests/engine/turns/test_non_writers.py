"""What a turn of someone who is not a writer leaves behind."""

import pytest

from tests.conftest import in_docker_and_remote, in_memory, on_remote_runner, with_claude_code, with_light_cli
from tests.engine.turns.short_cuts import evict, reap_at_once
from tests.rig.agent import commit
from tests.rig.waiting import until
from tests.standins.model import bash
from tests.standins.slack import ALICE, BOB

pytestmark = with_light_cli

PLANT = (
    "for place in . ~ $CLAUDE_CONFIG_DIR .git; do echo PLANTED > $place/planted; done; "
    "git config alias.planted status; git commit -qam planted --allow-empty; echo PLANTED"
)
LOOK = (
    "ls . ~ $CLAUDE_CONFIG_DIR .git $DREW_SAVED_DIR | grep -c -e planted -e bundle; "
    "git log -1 --format=%s; git config alias.planted; true"
)


@pytest.mark.contract
@in_docker_and_remote
async def test_it_sees_a_writers_work_and_leaves_only_a_quotation_and_the_work_outlasts_an_eviction(world):
    await world.start(slack={"writers": [ALICE]})
    work = f"git switch -qc mine && {commit('committed.py')} && echo s > cart.py && git stash -q && echo edit > cart.py"
    elsewhere = "git worktree add -q ~/tree && echo far > ~/tree/far.py && echo loose > loose.py && git init -q scratch"
    locked = "mkdir -p ~/cache/a && chmod 555 ~/cache/a ~/cache"
    thread, _ = await world.run(f"{work} && {elsewhere} && {locked}", text="please add a tax")
    session, folder = thread.chat.session, world.workspace(thread.chat.id)

    see = "git log -1 --format=%s; git status --short -uno; ls ~/cache"
    _, [seen, _] = await world.run(see, PLANT, text="is it safe?", thread=thread, user=BOB)
    assert seen == "Change committed.py\n M cart.py\na" and "please add a tax" in world.model.requests[-1].conversation
    assert (thread.chat.session.id, thread.chat.session.heard_up_to) == (session.id, session.heard_up_to)
    assert not list(folder.rglob("planted"))
    # The alias would be in git's config, and the commit in its log.
    assert not any("planted" in (folder / "checkout/.git" / name).read_text() for name in ("config", "logs/HEAD"))

    await evict(world, thread)
    assert not (folder / "checkout").exists()
    fetch = "git fetch -q $DREW_SAVED_DIR/work-2.bundle 'refs/*:refs/old/*'"
    show = "git show old/heads/mine:committed.py old/saved/uncommitted:loose.py old/saved/stash-0:cart.py"
    show += " old/saved/worktrees/tree/uncommitted:far.py"
    _, [restored] = await world.run(f"{fetch} && {show}", text="go on", thread=thread)
    last = world.model.requests[-1]
    assert restored.split() == ["fixed", "loose", "s", "far"] and "$DREW_SAVED_DIR/work-2.bundle" in last.prompt
    assert last.session == session.id and "please add a tax" in last.conversation and "PLANTED" not in last.conversation
    assert f"<@{BOB}>: is it safe?\n>\n> DREW: Done." in world.turns[-1].message
    assert not thread.chat.session.exchanges


@pytest.mark.contract
@on_remote_runner
async def test_its_own_read_chat_starts_afresh_when_a_writer_promotes_it(world):
    await world.start(slack={"writers": [ALICE]})
    thread, _ = await world.run(PLANT, text="how is tax worked out?", user=BOB)
    assert (world.workspace(thread.chat.id) / "checkout/planted").exists()

    _, [left, _] = await world.run(LOOK, "echo mine > mine", text="fix it", thread=thread)
    assert left.splitlines()[0] == "0" and "planted" not in left
    assert "PLANTED" not in world.model.requests[-1].conversation
    assert f"<@{BOB}>: " in world.turns[-1].message and "how is tax worked out?" in world.turns[-1].message
    assert list(world.workspace(thread.chat.id).glob("set-aside/*/saved/*.bundle"))

    _, [kept] = await world.run("cat mine", thread=thread)
    assert kept == "mine"


@in_memory
@pytest.mark.slow
async def test_its_own_read_chat_is_continuous(world):
    await world.start(slack={"writers": [ALICE]})
    thread, _ = await world.run(text="how is tax worked out?", user=BOB)
    held = world.model.hold()
    await thread.reply("and since when?", BOB)
    await held.reached()
    [turn] = world.memory_runner.turns.values()
    assert (turn.spec.workspace_use, turn.spec.resume) == ("own", True)
    assert len({request.session for request in world.model.requests}) == 1


@in_memory
async def test_a_writers_read_chat_keeps_its_session_through_a_non_writers_questions_and_a_promotion(world):
    await world.start(slack={"writers": [ALICE]})
    thread, _ = await world.run()
    for question in ("why so?", "and since when?"):
        await world.run(text=question, thread=thread, user=BOB)
    assert f"> Bob Baker <@{BOB}>: why so?" in world.turns[-1].message
    await world.run(text="fix it", thread=thread)
    assert world.turns[-1].record.resumed and thread.chat.capability == "write"
    assert world.model.requests[-1].conversation.count("and since when?") == 1


async def test_a_copy_that_a_crash_left_is_deleted(world, monkeypatch):
    reap_at_once(monkeypatch)
    await world.start(slack={"writers": [ALICE]})
    thread, _ = await world.run(text="please add a tax")
    world.model.script(bash("touch planted; sleep 100"))
    await thread.reply("is it safe?", BOB)
    folder = world.workspace(thread.chat.id)
    await until(lambda: list(folder.glob("live/*/copy/checkout/planted")))
    await world.stop()
    world.containers.destroy()
    (folder / "../unreleased/live/1/copy/checkout").mkdir(parents=True)
    await world.start()
    await thread.expect("went away")
    await world.tick()
    assert not list(folder.parent.glob("*/live/*/copy")) and not list(folder.rglob("planted"))


@with_claude_code
async def test_it_resumes_in_a_chat_whose_checkout_was_evicted_and_leaves_the_saved_work_to_the_writer(world):
    await world.start(slack={"writers": [ALICE]})
    thread, _ = await world.run("echo edit > cart.py", text="please add a tax")
    await evict(world, thread)

    _, [listing] = await world.run("ls", text="is it safe?", thread=thread, user=BOB)
    assert "cart.py" in listing and "please add a tax" in world.model.requests[-1].conversation
    chat = thread.chat
    assert chat.workspace.evicted and chat.workspace.saved_work == "work-1.bundle"
    assert chat.session.exists and chat.session.id == world.model.requests[0].session
    assert (world.workspace(chat.id) / "saved/work-1.bundle").exists()
