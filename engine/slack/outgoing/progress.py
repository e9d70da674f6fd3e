"""One message for each turn that takes a while: its tool line, time and tasks, and a Stop button. Answers go first."""

import asyncio
import contextlib

from aiolimiter import AsyncLimiter

from drew.errors import Unavailable
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import Progress
from drew.model.outbox import watched_numbers
from drew.model.state import State
from drew.model.turns.turn import TurnId
from drew.slack.events import ProgressChanged, StopClicked
from drew.slack.outgoing.call_budget import CallBudget
from drew.slack.outgoing.layout import Shown, button, plain_section
from drew.slack.outgoing.posts import PROGRESS_ID, part_showing
from drew.slack.outgoing.progress import is_edit_due, posts_go_first, shows_progress
from drew.slack.threads import slack_chats, thread_of
from drew.slack.values import Json
from drew.slack.wire import escape
from drew.wording.turns.files import progress as progress_text
from drew.wording.turns.tasks import task_lines
from engine.ports.clock import Clock
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.lanes import Lanes, drop_step
from engine.runtime.tasks import report
from engine.slack.incoming.deletions import withdraw_deleted
from engine.slack.outgoing.transcript_reader import TranscriptReader
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger

_LOOK_EVERY_S = 0.5
# Slack allows the whole app 50 edits a minute, and a channel about one post a second.
_CALLS, _PER_S = 5, 10
_REST_AFTER_ERROR_S = 30
_STOP = "stop_turn"


class ProgressMessages:
    def __init__(
        self, ledger: Ledger, slack: SlackWorkspace, comparison: Comparison, budget: CallBudget, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._slack = slack
        self._comparison = comparison
        self._budget = budget
        self._clock = clock
        self._calls = AsyncLimiter(_CALLS, _PER_S)
        # For each chat, what its message shows and since when.
        self._shown: dict[str, tuple[tuple[str, ...], float]] = {}
        self._readers: dict[str, TranscriptReader] = {}
        self._failed_at: dict[str, float] = {}
        self.lanes = Lanes("progress", ledger, self._find_due, self._wait_and_step, drop_step)

    def _find_due(self) -> list[str]:
        """All chats share one lane, because they share Slack's limit on edits."""
        return ["all chats"] if not self.lanes.busy and _busy_chats(self._ledger.state) else []

    async def _wait_and_step(self, _: str) -> None:
        await asyncio.sleep(_LOOK_EVERY_S)
        await self._step()

    async def _step(self) -> None:
        busy = _busy_chats(self._ledger.state)
        # Stale buttons go first, and then the message that has waited longest.
        for listed in sorted(busy, key=lambda chat: (bool(chat.run), self._shown.get(chat.id, ("", 0))[1])):
            chat = self._ledger.state.chats.get(listed.id)
            has_room = self._calls.has_capacity() and self._budget.has_room(self._clock())
            if chat and has_room and not posts_go_first(self._ledger.state, chat):
                await self._try_to_bring_up_to_date(chat)

    async def _try_to_bring_up_to_date(self, chat: Chat) -> None:
        """An outage is waited out for all chats. Any other error costs only this chat its message, for a while."""
        if abs(self._clock() - self._failed_at.get(chat.id, float("-inf"))) < _REST_AFTER_ERROR_S:
            return
        try:
            await self._bring_up_to_date(chat)
        except Unavailable:
            raise
        except Exception as error:
            if chat.id not in self._failed_at:
                report("progress", error)
            self._failed_at[chat.id] = self._clock()
        else:
            self._failed_at.pop(chat.id, None)

    async def _bring_up_to_date(self, chat: Chat) -> None:
        if not thread_of(chat).progress and chat.run and shows_progress(chat.run, self._clock()):
            # The thread may have one already, which a ledger from a backup does not know of.
            await self._comparison.ensure(thread_of(chat).id)
            chat = self._ledger.state.chats[chat.id]
        run, progress = chat.run, thread_of(chat).progress
        if progress and not (run and run.number == progress.turn):
            await self._remove(chat, progress)
        elif run and shows_progress(run, self._clock()):
            reader = await self._read_transcript(chat, run)
            doing = (reader.current_tool, *task_lines(reader.tasks))
            shown, at = self._shown.get(chat.id, (None, float("-inf")))
            if is_edit_due(doing != shown, abs(self._clock() - at)):
                self._shown[chat.id] = doing, self._clock()
                await self._calls.acquire()
                self._budget.spend(self._clock())
                with contextlib.suppress(SlackRefused):
                    text = progress_text(reader.current_tool, self._clock() - run.claimed_at)
                    await self._show(chat, run, "\n".join([text, *task_lines(reader.tasks)]))

    async def _read_transcript(self, chat: Chat, run: Running) -> TranscriptReader:
        path = self._ledger.paths.turn(chat.id, run.number).transcript
        reader = self._readers.get(chat.id)
        if reader is None or reader.path != path:
            reader = self._readers[chat.id] = TranscriptReader(path)
        while not reader.read_on():
            await asyncio.sleep(0)
        return reader

    async def _find(self, chat: Chat, progress: Progress) -> str:
        return progress.ts or await self._slack.find_post(thread_of(chat).id, _post_id(chat, progress.turn))

    async def _show(self, chat: Chat, run: Running, text: str) -> None:
        thread, watched = thread_of(chat), watched_numbers(chat)
        shown = Shown(escape(text), blocks=(plain_section(text, button("Stop", _STOP, f"{chat.id}:{run.number}")),))
        part = part_showing(_post_id(chat, run.number), shown, chat.id, watched)
        if ts := thread.progress and await self._find(chat, thread.progress):
            await self._slack.edit(thread.id.channel, ts, part)
        else:
            if await withdraw_deleted(self._ledger, self._slack, thread.id):
                return
            # Noted first, so that after a crash the message is looked for and removed.
            self._note(chat, Progress(run.number))
            ts = await self._slack.post(thread.id, part)
        self._note(chat, Progress(run.number, ts))

    async def _remove(self, chat: Chat, progress: Progress) -> None:
        await self._calls.acquire()
        with contextlib.suppress(SlackRefused):
            if ts := await self._find(chat, progress):
                await self._slack.delete(thread_of(chat).id.channel, ts)
        self._shown.pop(chat.id, None)
        self._readers.pop(chat.id, None)
        self._note(chat, None)

    def _note(self, chat: Chat, progress: Progress | None) -> None:
        self._ledger.apply(ProgressChanged(chat.id, progress))

    async def on_click(self, payload: Json) -> None:
        match payload:
            case {"type": "block_actions", "user": {"id": user}, "actions": [{"action_id": action, "value": value}]}:
                chat_id, _, number = value.partition(":")
                if action == _STOP and number.isdecimal():
                    self._ledger.apply(StopClicked(TurnId(chat_id, int(number)), await self._slack.person(user)))


def _busy_chats(state: State) -> list[Chat]:
    return [chat for chat, thread in slack_chats(state) if thread.progress or chat.run]


def _post_id(chat: Chat, turn: int) -> str:
    return f"{PROGRESS_ID}{chat.id}:{turn}"
