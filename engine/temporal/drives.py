"""A workflow for each watch, as a second clock. Its one activity is the tick's own step."""

import asyncio
from collections.abc import Iterable
from datetime import UTC, datetime

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.model.chat import Chat
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.prs.drive import next_step
from engine.ports.clock import Clock
from engine.prs.watcher import Watcher
from engine.runtime.health import Health
from engine.runtime.lanes import Lanes, drop_step
from engine.runtime.tasks import cancel_all
from engine.store.ledger import Ledger
from engine.temporal.connection import Connection
from engine.temporal.workflows import STEP_DRIVE, DriveStatus, Pr, PrDrive

# A step that is overdue is being held back, by a running turn or by GitHub's silence.
_HELD_BACK_SLEEP_S = 30


def workflow_id(pr: Pr) -> str:
    return f"drew-pr-drive-{pr.repo.replace('/', '__')}-{pr.number}"


def _seconds_to_sleep(at: float, now: float) -> float:
    return at - now if at > now else _HELD_BACK_SLEEP_S


class Drives:
    def __init__(
        self, ledger: Ledger, config: Config, temporal: Connection, watcher: Watcher, health: Health, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._config = config
        self._temporal = temporal
        self._queue = f"{temporal.settings.task_queue}-drives"
        self._watcher = watcher
        self._health = health
        self._clock = clock
        # These can always be worked out from the ledger again, so they are not stored.
        self._signals_to_send: dict[Pr, str] = {}
        self._lanes = Lanes("temporal", ledger, lambda: self._signals_to_send, self._send, drop_step)
        self._at_once = asyncio.Semaphore(8)
        self._all_started = False

    async def run(self) -> None:
        self._watcher.on_hint = lambda repo, number: self._queue_signal(Pr(repo, number), "event")
        sending = asyncio.create_task(self._lanes.run())
        try:
            with self._ledger.subscribed(self._on_commit):
                await self._temporal.work(self._queue, [PrDrive], [self.step_drive])
        finally:
            await cancel_all(sending)

    async def tick(self) -> None:
        """Whenever Temporal comes or comes back, every watch's workflow is started if it is not running."""
        try:
            self._health.report("temporal", True, await self._temporal.check())
        except (Unavailable, DrewError) as trouble:
            self._health.report("temporal", False, f"{trouble} The tick drives the pull requests meanwhile.")
            self._all_started = False
            return
        if not self._all_started:
            self._all_started = True
            for pr in self._schedules(self._ledger.state.chats.values()):
                self._queue_signal(pr, "event")

    def _schedules(self, chats: Iterable[Chat]) -> dict[Pr, object]:
        """For each watch, what its workflow's sleep depends on."""
        now = self._clock()
        return {
            Pr(watch.repo, watch.pr): (watch.phase, watch.judged_at_turn, next_step(chat, watch, self._config, now))
            for chat in chats
            for watch in chat.watches
        }

    def _on_commit(self, before: State, after: State) -> None:
        changed = [chat for key, chat in after.chats.items() if before.chats.get(key) is not chat]
        old = self._schedules(before.chats[chat.id] for chat in changed if chat.id in before.chats)
        new = self._schedules(changed)
        works = (work for chat in changed for work in chat.repos.values())
        merged = {Pr(work.key, ended.pr) for work in works for ended in work.ended if ended.merged}
        for pr in old.keys() | new.keys():
            if old.get(pr) != new.get(pr):
                ending = "merged" if pr in merged else "stop"
                self._queue_signal(pr, "event" if pr in new else ending)

    def _queue_signal(self, pr: Pr, signal: str) -> None:
        self._signals_to_send[pr] = signal
        self._lanes.wake()

    async def _send(self, pr: Pr) -> None:
        async def send(client: Client) -> None:
            if signal == "event":
                await client.start_workflow(
                    PrDrive.run, pr, id=workflow_id(pr), task_queue=self._queue, start_signal=signal
                )
                return
            try:
                await client.get_workflow_handle(workflow_id(pr)).signal(signal)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise

        while signal := self._signals_to_send.pop(pr, ""):
            try:
                async with self._at_once:
                    await self._temporal.call(send)
            except Exception:
                # The tick reports it and signals every drive again. One whose watch is over ends at its next step.
                self._all_started = False

    @activity.defn(name=STEP_DRIVE)
    async def step_drive(self, pr: Pr) -> DriveStatus:
        await self._watcher.look(pr.repo, probing=True, only=pr.number)
        now, longest_s = self._clock(), self._temporal.settings.longest_sleep_s
        for chat in self._ledger.state.chats.values():
            if watch := chat.watch(PrKey(pr.repo, pr.number)):
                step = next_step(chat, watch, self._config, now)
                sleep_s = longest_s if step is None else _seconds_to_sleep(step.at, now)
                return DriveStatus(
                    chat=chat.id,
                    phase=watch.phase or "",
                    wakes=watch.drive.wakes,
                    next=step.what if step else "",
                    next_at=datetime.fromtimestamp(step.at, UTC).isoformat(timespec="seconds") if step else "",
                    sleep_s=min(sleep_s, longest_s),
                )
        return DriveStatus(watched=False)
