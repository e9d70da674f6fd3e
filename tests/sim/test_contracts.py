"""What the simulation takes on trust from its adapters. Each test runs on the real adapter and on the one in memory."""

import asyncio
import contextlib
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from drew.claude.summary import summarise
from drew.config.loading import load_config
from drew.config.secrets import load_secrets
from drew.errors import DrewError
from drew.host.paths import Paths
from drew.model.front_ends.origin import ThreadId
from drew.model.prs.pr_key import PrKey
from drew.model.state import empty_state
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.slack.incoming.files import downloads
from drew.slack.outgoing.posts import Part
from drew.turns.spec import TurnSpec, WorkspaceId
from engine.github.adapter import WebGitHub
from engine.ports.slack import SlackRefused, ThreadGone
from engine.setup.doctor.turn_checks import TrialAuthority
from engine.slack.adapter.files import WebFiles
from engine.store.file_store import FileStore
from tests.conftest import on_runners
from tests.drew import factories
from tests.engine.github.conftest import shop
from tests.rig.slack import adapter, standin_slack
from tests.rig.waiting import until
from tests.sim.memory.github import MemoryGitHub, MemoryGitHubAdapter
from tests.sim.memory.runner import MemoryHost, MemoryRunner
from tests.sim.memory.slack import MemoryFiles, MemorySlack, memory_workspace
from tests.sim.memory.store import MemoryDisk, MemoryStore
from tests.standins.slack import ALICE, GUEST
from worker.network.http import open_session
from worker.turn.machine import Machine

__all__ = ["shop"]

REPO = "acme/shop"
SESSION = "5b0c1a52-6f0e-4a55-9d0b-3f4f4c1f7a10"
on_both = pytest.mark.parametrize("kind", ["real", "memory"])


def directly(_, perform):
    return perform()


@on_both
def test_a_store_gives_the_next_engine_its_last_whole_state(kind, tmp_path):
    paths, disk = Paths(tmp_path), MemoryDisk()

    def open_store():
        return FileStore(paths) if kind == "real" else MemoryStore(paths, disk)

    store, state = open_store(), factories.state(factories.watching(), paused=True)
    assert store.load() == empty_state()
    store.save(state)
    with pytest.raises(UnicodeEncodeError):
        store.save(factories.state(factories.chat(title="half an emoji: \ud83d")))
    loaded = open_store().load()
    assert loaded == state and loaded is not state


@pytest.fixture
async def slack(kind, tmp_path):
    async with contextlib.AsyncExitStack() as stack:
        if kind == "real":
            standin = await stack.enter_async_context(standin_slack())
            workspace = await stack.enter_async_context(adapter(standin, tmp_path))
            files = WebFiles(workspace)
        else:
            standin = MemorySlack(time.time, lambda _: None)
            workspace, files = memory_workspace(standin, factories.CONFIG, directly), MemoryFiles(standin)
        thread_id = ThreadId(standin.channel, await standin.say("hello \ud83d"))
        yield SimpleNamespace(standin=standin, workspace=workspace, files=files, thread_id=thread_id)


@on_both
async def test_slack_finds_a_post_again_and_refuses_one_that_has_no_place(slack):
    workspace, thread_id = slack.workspace, slack.thread_id
    assert [(await workspace.person(user)).membership for user in (ALICE, GUEST)] == ["member", "guest"]
    assert await workspace.find_post(thread_id, "p-1") == ""
    ts = await workspace.post(thread_id, Part("p-1", "Hi."))
    assert await workspace.find_post(thread_id, "p-1") == ts
    assert [message["text"] for message in await workspace.replies(thread_id)] == ["hello \ufffd", "Hi."]

    with pytest.raises(ThreadGone):
        await workspace.post(ThreadId(thread_id.channel, "1.000001"), Part("p-2", "Hi."))
    slack.standin.archive(thread_id.channel)
    with pytest.raises(SlackRefused, match="is_archived"):
        await workspace.post(thread_id, Part("p-3", "Hi."))


@on_both
async def test_a_file_comes_down_whole_and_an_upload_is_shared_once(slack, tmp_path):
    path = tmp_path / "files" / "log.txt"
    [file] = downloads(slack.standin.add_file("log.txt", b"a log", "text/plain"))
    await slack.files.download(file, path)
    file_id = await slack.files.upload(path)
    assert not slack.standin.uploads
    await slack.files.share(slack.thread_id, file_id, "log.txt", "")
    with pytest.raises(SlackRefused):
        await slack.files.share(slack.thread_id, file_id, "log.txt", "")
    assert [upload["content"] for upload in slack.standin.uploads] == [b"a log"]

    del slack.standin.file_contents[file.id]
    for missing in (slack.files.download(file, path), slack.files.upload(tmp_path / "gone")):
        with pytest.raises(DrewError):
            await missing


@pytest.fixture
def github(kind, shop):
    """The adapter, a pull request on the branch alice/tax, and a way to push to that."""
    if kind == "real":
        shop.repo.commit("alice/tax", {"tax.py": "1"}, start="main")
        key = PrKey(REPO, shop.github.open_pr("alice/tax").number)
        real = WebGitHub(factories.CONFIG, shop.credentials, {}, None, shop.clock)
        return real, key, lambda: shop.repo.commit("alice/tax", {"tax.py": "2"})
    held = MemoryGitHub(time.time)
    key = held.open_pr(REPO, "alice/tax")
    return MemoryGitHubAdapter(held, time.time, directly), key, lambda: held.push(REPO, "alice/tax")


@on_both
async def test_github_tells_of_a_pull_request_and_merges_only_the_head_that_was_seen_and_only_once(github):
    github, key, push = github
    facts = await github.pr(key)
    assert (facts.state, facts.branch, facts.default_branch, facts.by_drew) == ("open", "alice/tax", "main", False)
    assert (await github.pr(PrKey(REPO, 99))).state == "unknown"
    assert [await github.has_branch(REPO, name) for name in ("alice/tax", "drew")] == [True, False]
    assert await github.opened_by_drew(REPO, "alice/tax") == []

    poller = github.poller(REPO)

    async def read():
        # GitHub works out whether a pull request can merge only once it is asked.
        for _ in range(2):
            await poller.read({key.number: 0, 99: 0})
        return poller.snapshot(key.number)

    await github.request_review(REPO, key.number, "bob")
    seen = await read()
    assert seen.requested_reviewers == ("bob",) and list(poller.troubles) == [99]
    assert await poller.changed([key.number]) == set()
    push()
    assert await poller.changed([key.number]) | await poller.changed([key.number]) == {key.number}
    with pytest.raises(DrewError, match="Head branch was modified"):
        await github.merge(REPO, seen)
    seen = await read()
    await github.merge(REPO, seen)
    assert (await github.pr(key)).state == "merged"
    with pytest.raises(DrewError):
        await github.merge(REPO, seen)


@pytest.fixture
async def machine(runner, world, monkeypatch):
    """A runner with no engine. Its agent answers at once, unless `hold` was called."""
    authority, holds = TrialAuthority(), []

    async def play(container):
        container.write(type="system", subtype="init")
        await holds.pop().wait() if holds else container.write(type="result", result="Done.")

    if runner == "memory":
        host = MemoryHost(lambda container: asyncio.create_task(play(container)))

        def hold():
            holds.append(asyncio.Event())
            return until(lambda: not holds, "the agent to wait")

        yield MemoryRunner(host, authority), authority, hold
        return
    # The first is always waited out in full. The second ends as soon as the turn does, so the turn gets its time there.
    monkeypatch.setattr("worker.turn.local_runner._STOP_GRACE_S", 0)
    monkeypatch.setattr("worker.sandbox.process_sandbox._EXIT_GRACE_S", 30)
    config = load_config(world.config_file)
    world.paths.root.mkdir()
    world.model.script("Done.")
    async with open_session() as http:
        real = Machine(config, load_secrets(world.secrets, config.secrets_dir), authority, http, time.time)
        async with real.running():
            yield real.runner, authority, lambda: world.model.hold().reached()


@pytest.mark.contract
@on_runners("memory", "process")
async def test_a_runner_finds_and_follows_a_turn_until_it_is_released_and_resumes_after_an_eviction(machine, world):
    runner, authority, hold = machine

    def prepare(number, **changes):
        turn, folder = TurnId("CHAT", number), world.paths.turn("CHAT", number)
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.transcript.touch()
        authority.begin(Grant(turn=turn, repo=REPO, profile="review", capability="read", left_usd=5))
        words = {"frame": "Answer.", "message": "Hello.", "capability": "read", "profile": "review", "repo": REPO}
        spec = TurnSpec(turn=turn, session_id=SESSION, resume=False, timeout_s=120, budget_usd=5, **words)
        return turn, folder, replace(spec, **changes)

    turn, folder, spec = prepare(1)
    assert not await runner.find(turn)
    assert await runner.start(spec) is None
    assert (await runner.follow(turn, folder)).ending == "exited"
    transcript = folder.transcript.read_bytes()
    assert summarise(transcript.splitlines()).result.result == "Done."
    await runner.stop(turn)
    assert await runner.find(turn) and (await runner.follow(turn, folder)).ending == "exited"
    assert folder.transcript.read_bytes() == transcript
    await runner.release(turn)
    assert not await runner.find(turn)

    assert await runner.discard(WorkspaceId("CHAT", REPO, 1), "checkout") == ""
    turn, folder, spec = prepare(2, resume=True)
    assert (await runner.start(spec)).ending == "no_checkout"
    reached = hold()
    assert await runner.start(replace(spec, was_evicted=True)) is None
    await reached
    await runner.sweep(lambda chat_id: True)
    await runner.stop(turn)
    assert (await runner.follow(turn, folder)).ending == "stopped"
    await runner.release(turn)
