"""A workflow for each watch, as a second clock. Its one activity is the tick's own step."""

import asyncio
from collections.abc import Iterable
from datetime import UTC, datetime

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from drew.chat import Chat
from drew.config import Config
from drew.drive import next_step
from drew.errors import DrewError, Unavailable
from drew.state import State
from engine.github.watcher import Watcher
from engine.health import Health
from engine.ledger import Ledger
from engine.tasks import Clock, Lanes
from engine.temporal.connection import Connection
from engine.temporal.workflows import STEP_DRIVE, DriveStatus, Pr, PrDrive

# A step that is overdue is being held back, by a running turn or by GitHub's silence.
_HELD_BACK_SLEEP_S = 30


def workflow_id(pr: Pr) -> str:
    return f"drew-pr-drive-{pr.repo.replace('/', '__')}-{pr.number}"


class Drives:
    def __init__(
        self, ledger: Ledger, config: Config, temporal: Connection, watcher: Watcher, health: Health, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._temporal = temporal
        self._watcher = watcher
        self._health = health
        self._clock = clock
        # The signal that each workflow is owed. The ledger can always give these again, so they are not stored.
        self._owed: dict[Pr, str] = {}
        self._lanes = Lanes("temporal", self._send, lambda: None)
        self._at_once = asyncio.Semaphore(8)
        self._caught_up = False

    async def run(self) -> None:
        self._watcher.on_hint = lambda repo, number: self._owe(Pr(repo, number), "event")
        try:
            with self._ledger.subscribed(self._on_commit):
                await self._temporal.work(f"{self._temporal.settings.task_queue}-drives", [PrDrive], [self.step_drive])
        finally:
            await self._lanes.close()

    async def tick(self) -> None:
        """Whenever Temporal comes or comes back, every watch's workflow is started if it is not running."""
        try:
            self._health.report("temporal", True, await self._temporal.check())
        except (Unavailable, DrewError) as trouble:
            self._health.report("temporal", False, f"{trouble} The tick drives the pull requests meanwhile.")
            self._caught_up = False
            return
        if not self._caught_up:
            self._caught_up = True
            for pr in self._schedules(self._ledger.state.chats.values()):
                self._owe(pr, "event")

    def _schedules(self, chats: Iterable[Chat]) -> dict[Pr, object]:
        """For each watch, what its workflow's sleep depends on."""
        return {
            Pr(chat.repo.lower(), watch.pr): (watch.phase, watch.judged_at_turn, next_step(chat, watch, self._config))
            for chat in chats
            for watch in chat.watches
        }

    def _on_commit(self, before: State, after: State) -> None:
        changed = [chat for key, chat in after.chats.items() if before.chats.get(key) is not chat]
        old = self._schedules(before.chats[chat.id] for chat in changed if chat.id in before.chats)
        new = self._schedules(changed)
        merged = {Pr(chat.repo.lower(), ended.pr) for chat in changed for ended in chat.ended if ended.merged}
        for pr in old.keys() | new.keys():
            if old.get(pr) != new.get(pr):
                self._owe(pr, "event" if pr in new else "merged" if pr in merged else "stop")

    def _owe(self, pr: Pr, signal: str) -> None:
        self._owed[pr] = signal
        self._lanes.ensure(pr)

    async def _send(self, pr: Pr) -> None:
        async def send(client: Client) -> None:
            if signal == "event":
                queue = f"{self._temporal.settings.task_queue}-drives"
                await client.start_workflow(PrDrive.run, pr, id=workflow_id(pr), task_queue=queue, start_signal=signal)
                return
            try:
                await client.get_workflow_handle(workflow_id(pr)).signal(signal)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise

        while signal := self._owed.pop(pr, ""):
            try:
                async with self._at_once:
                    await self._temporal.call(send)
            except (Unavailable, DrewError):
                # Health says so, and the tick catches the drives up. One whose watch is over ends when it next wakes.
                self._caught_up = False

    @activity.defn(name=STEP_DRIVE)
    async def step_drive(self, pr: Pr) -> DriveStatus:
        await self._watcher.look(pr.repo, probing=True, only=pr.number)
        now, longest_s = self._clock(), self._temporal.settings.longest_sleep_s
        for chat in self._ledger.state.chats.values():
            if chat.repo.lower() == pr.repo and (watch := chat.watch(pr.number)):
                step = next_step(chat, watch, self._config)
                sleep_s = longest_s if step is None else step.at - now if step.at > now else _HELD_BACK_SLEEP_S
                return DriveStatus(
                    chat=chat.id,
                    phase=watch.phase or "",
                    wakes=watch.drive.wakes,
                    next=step.what if step else "",
                    next_at=datetime.fromtimestamp(step.at, UTC).isoformat(timespec="seconds") if step else "",
                    sleep_s=min(sleep_s, longest_s),
                )
        return DriveStatus(watched=False)
