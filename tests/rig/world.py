"""A real engine, CLI and git, among stand-ins for the hosted services."""

import asyncio
import contextlib
import os
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from drew.control.client import connect
from drew.control.protocol import Tick
from drew.host.paths import Paths
from engine.store.ledger_file import read_record, read_state
from tests.rig import programs, toml
from tests.rig.containers import DockerContainers, MemoryContainers, ProcessContainers
from tests.rig.engines import InProcess, InSubprocess
from tests.rig.forked import fork_drew
from tests.rig.memory_runner import MemoryRunner
from tests.rig.repository import Repository
from tests.rig.thread import Thread
from tests.rig.waiting import until
from tests.standins.github import GitHubStandIn
from tests.standins.model import KEY, ModelStandIn, bash
from tests.standins.slack import ALICE, SlackStandIn


@dataclass
class Ran:
    code: int
    out: str
    err: str


async def _end(process):
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


class Turn:
    def __init__(self, folder):
        self.message = folder.message.read_text() if folder.message.exists() else ""
        self.transcript = folder.transcript.read_text() if folder.transcript.exists() else ""
        self.record = read_record(folder)


class World:
    def __init__(self, folder, runner):
        self.folder = folder.resolve()
        self.runner = runner
        self.paths = Paths(self.folder / "audit")
        self.config_file = self.folder / "drew.toml"
        self.command = Path(programs.DREW)
        self.may_fork = False
        self.log = []
        # slack-sdk says this if the engine stops while it acknowledges an event, which can happen in any test.
        self._expected_warnings = ("The current session",)
        self.running = None
        self.drives = None
        self.fleet = None
        self.most_containers_at_once = 0
        self._skipped_s = 0
        self._spawned = []
        self.model = ModelStandIn()
        self.slack = SlackStandIn(self.clock)
        self.repo = Repository(self.folder / "upstream")
        self.github = GitHubStandIn(self.clock)
        self.github.add_repo(self.repo)
        self.memory_runner = MemoryRunner(self) if runner == "memory" else None
        if self.memory_runner:
            self.containers = MemoryContainers(self.memory_runner)
        else:
            self.containers = (DockerContainers if runner == "docker" else ProcessContainers)(self.paths.root)

    async def __aenter__(self):
        await self.model.start()
        await self.slack.start()
        await self.github.start()
        self.secrets = {
            "GITHUB_TOKEN": self.github.token,
            "ANTHROPIC_API_KEY": KEY,
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_APP_TOKEN": self.slack.app_token,
        }
        self.config = {}
        self.configure(
            audit_dir=str(self.paths.root),
            runner="docker" if self.runner == "docker" else "process",
            claude_path="no-claude-in-memory" if self.memory_runner else programs.claude(),
            tick_s=1e6,
            repos=[{"name": self.repo.name, "git_url": str(self.repo.path)}],
            model={"base_url": self.model.url},
            slack={"channels": [self.slack.channel], "api_url": self.slack.api_url},
            github={"api_url": self.github.url},
            profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}},
        )
        return self

    async def __aexit__(self, *_):
        try:
            await self.stop()
        finally:
            if self.fleet:
                await self.fleet.close()
            # One that is left when the loop ends would fail a later test.
            for process in self._spawned:
                await _end(process)
            self.containers.close()
            await self.slack.close()
            await self.model.close()
            await self.github.close()

    def check_clean(self):
        errors = [entry for entry in self.log if entry["log_level"] in ("error", "critical")]
        assert not errors, f"The engine logged errors: {errors}"
        deliveries = Counter(
            post["metadata"]["event_payload"]["delivery"] for post in self.slack.posts if "metadata" in post
        )
        doubled = [delivery for delivery, times in deliveries.items() if times > 1]
        assert not doubled, f"Posts were sent twice: {doubled}"

    def expect_warnings(self, *starts):
        """Lets the engine log warnings that start so. It need not: many depend on who wins a race."""
        self._expected_warnings += starts

    def check_warnings(self):
        warnings = [entry for entry in self.log if entry["log_level"] == "warning"]
        unexpected = [entry for entry in warnings if not entry["event"].startswith(self._expected_warnings)]
        assert not unexpected, f"The engine logged warnings that the test does not expect: {unexpected}"

    def configure(self, **changes):
        self.config = toml.merged(self.config, changes)
        # A command that is starting may read it at this moment.
        draft = self.config_file.with_suffix(".draft")
        draft.write_text(toml.dumps(self.config))
        draft.replace(self.config_file)

    def configure_repo(self, **changes):
        self.configure(repos=[self.config["repos"][0] | changes, *self.config["repos"][1:]])

    def use_github_app(self):
        """In place of the personal token. git goes through GitHub too, so that the App's permissions bind it."""
        (self.folder / "app.pem").write_text(self.github.private_key)
        self.secrets.pop("GITHUB_TOKEN", None)
        self.configure(github={"app_id": self.github.app_id, "private_key_file": "app.pem"})
        self.configure_repo(git_url=None)

    def add_repo(self, name, **settings):
        repo = Repository(self.folder / "upstream", name)
        self.github.add_repo(repo)
        self.configure(repos=[*self.config["repos"], {"name": name, "git_url": str(repo.path), **settings}])
        return repo

    def open_pr(self, branch="alice/tax", files=None, base="main", **details):
        self.repo.commit(branch, files or {f"{branch.rpartition('/')[2]}.py": "RATE = 0.2\n"}, start=base)
        return self.github.open_pr(branch, base, **details)

    async def watch(self, *prs):
        """A write chat on these PRs, whose first turn is over and whose lines so far have been read."""
        self.skip(2)
        thread, _ = await self.run(text=" ".join(f"<{pr.url}>" for pr in prs))
        thread.skip()
        return thread

    async def run(self, *commands, text="what do you see?", thread=None, user=ALICE):
        """One turn that runs each command as a tool call. Returns the thread, and what each command printed."""
        self.model.script(*map(bash, commands), "Done.")
        if thread:
            await thread.reply(text, user)
        else:
            thread = await self.mention(text, user)
        await thread.expect("Done.")
        await self.settle()
        return thread, self.model.requests[-1].tool_results[-len(commands) :] if commands else []

    def clock(self):
        return time.time() + self._skipped_s

    async def start(self, as_process=False, wait_for_slack=True, **changes):
        self.configure(**changes)
        engine = (InSubprocess if as_process else InProcess)(self)
        try:
            await engine.start()
        except BaseException:
            if not as_process:
                await engine.stop()
            raise
        self.running = engine
        if self.fleet and not self.fleet.machines:
            await self.fleet.add()
        if wait_for_slack and self.config["slack"] and not self.slack.down:
            await self.slack.connected()

    async def stop(self):
        if engine := self.running:
            self.running = None
            await engine.stop()

    async def kill(self):
        engine, self.running = self.running, None
        await engine.kill()

    async def restart(self, **changes):
        await self.stop()
        await self.start(**changes)

    @property
    def state(self):
        engine = self.running and self.running.engine
        return engine.ledger.state if engine else read_state(self.paths)

    @property
    def turns(self):
        return [Turn(self.paths.turn(path.parent.parent.name, int(path.name))) for path in self._turn_folders()]

    def _turn_folders(self):
        return sorted(self.paths.root.glob("chats/*/turns/*"))

    def workspace(self, chat_id):
        """The chat's folder on the machine that runs its turns."""
        return (self.fleet.machines[0].paths if self.fleet else self.paths).chat(chat_id)

    def count_containers(self):
        """From now on, each model request notes how many containers its chat has."""

        def count():
            most = max(Counter(self.containers.list().values()).values(), default=0)
            self.most_containers_at_once = max(self.most_containers_at_once, most)

        self.model.on_request = count

    async def mention(self, text, user=ALICE, channel=None, **extra):
        """Starts a thread, and the engine first if need be."""
        if not self.running:
            await self.start()
        thread = await self.thread(f"<@{self.slack.bot_user}> {text}", user, channel, **extra)
        await self.taken()
        return thread

    async def thread(self, text, user=ALICE, channel=None, **extra):
        channel = channel or self.slack.channel
        return Thread(self, channel, await self.slack.say(text, user, None, channel, **extra))

    async def taken(self):
        await until(lambda: not self.state.inbox, "the inbox to empty")

    async def settle(self):
        await self.slack.settled()
        await until(self.running.is_idle, "the engine to settle")

    async def call(self, request):
        async with connect(self.paths.control_socket) as client:
            return await client.call(request)

    async def tick(self):
        await self.call(Tick())
        if self.drives:
            await self.drives.stepped()
        await self.settle()

    def skip(self, seconds):
        self._skipped_s += seconds

    async def advance(self, seconds, every_s=None):
        """Passes time with a tick at its end, or with one at every interval."""
        steps = round(seconds / every_s) if every_s else 1
        for _ in range(steps):
            self.skip(seconds / steps)
            await self.tick()

    async def spawn(self, *args, env=None):
        self._spawned.append(process := await self._start_drew(args, env))
        return process

    async def _start_drew(self, args, env):
        basics = {
            name: value for name, value in os.environ.items() if name.startswith(("PATH", "GIT_CONFIG", "DOCKER_"))
        }
        env = basics | {"HOME": str(self.folder), "DREW_CONFIG": str(self.config_file)} | self.secrets | (env or {})
        # Only a new interpreter can be another installation.
        if self.may_fork and self.command == programs.OWN_DREW:
            return await fork_drew(args, self.folder, env)
        return await asyncio.create_subprocess_exec(
            self.command,
            *args,
            cwd=self.folder,
            # With no terminal of its own, a hidden prompt reads stdin.
            start_new_session=True,
            env=env,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )

    async def drew(self, *args, stdin=b"", env=None, timeout_s=60):
        """Runs the real command."""
        process = await self.spawn(*args, env=env)
        try:
            out, err = await asyncio.wait_for(process.communicate(stdin), timeout_s)
        finally:
            await _end(process)
        assert b"Traceback" not in err, err.decode()
        return Ran(process.returncode, out.decode(), err.decode())
