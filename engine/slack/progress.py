"""One message for each turn that takes a while: its tool line, its time, and a Stop button. Answers always go first."""

import asyncio
import contextlib
from pathlib import Path

from aiolimiter import AsyncLimiter
from msgspec.structs import replace

from drew.chat import Chat, Post, Progress, Run, say, with_footer
from drew.commands import Command, obey
from drew.delivery import next_posts
from drew.mrkdwn import escape
from drew.stream import parse_event
from drew.tool_line import tool_calls, tool_line
from drew.wording.files import progress as progress_text
from engine.ledger import Ledger
from engine.slack.api import Json, SlackRefused, call
from engine.slack.workspace import PROGRESS_ID, SlackWorkspace
from engine.tasks import Clock, persist

_SHOWN_AFTER_S = 5
_LOOK_EVERY_S = 0.5
_EDIT_EVERY_S = {"new tool": 3, "only the time": 15}
# Slack allows the whole app 50 edits a minute, and a channel about one post a second.
_CALLS, _PER_S = 5, 10
_STOP = "stop_turn"
_TAIL_BYTES = 2**17


class ProgressMessages:
    def __init__(self, ledger: Ledger, slack: SlackWorkspace, clock: Clock) -> None:
        self._ledger = ledger
        self._slack = slack
        self._clock = clock
        self._calls = AsyncLimiter(_CALLS, _PER_S)
        # For each chat, what its message shows and since when.
        self._shown: dict[str, tuple[str, float]] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            await persist("progress", self._step)

    async def _step(self) -> None:
        busy = [chat for chat in self._ledger.state.chats.values() if chat.progress or (chat.run and chat.binding)]
        # Stale buttons go first, and then the message that has waited longest.
        for listed in sorted(busy, key=lambda chat: (bool(chat.run), self._shown.get(chat.id, ("", 0))[1])):
            chat = self._ledger.state.chats.get(listed.id)
            if chat and self._calls.has_capacity() and not self._posts_wait_in_channel_of(chat):
                await self._bring_up_to_date(chat)

    def _posts_wait_in_channel_of(self, chat: Chat) -> bool:
        state = self._ledger.state
        parked = {other.binding for other in state.chats.values() if other.parked}
        waiting = (one for one in next_posts(state) if not isinstance(one, str) and one not in parked)
        return bool(chat.parked) or any(chat.binding and one.channel == chat.binding.channel for one in waiting)

    async def _bring_up_to_date(self, chat: Chat) -> None:
        run = chat.run
        if chat.progress and not (run and run.number == chat.progress.turn):
            await self._remove(chat, chat.progress)
        elif run and run.started and not run.stopping and self._clock() - run.claimed_at >= _SHOWN_AFTER_S:
            line = _current_tool(self._ledger.paths.turn(chat.id, run.number).transcript)
            shown, at = self._shown.get(chat.id, (None, float("-inf")))
            if abs(self._clock() - at) >= _EDIT_EVERY_S["only the time" if line == shown else "new tool"]:
                self._shown[chat.id] = line, self._clock()
                await self._calls.acquire()
                with contextlib.suppress(SlackRefused):
                    await self._show(chat, run, progress_text(line, self._clock() - run.claimed_at))

    async def _find(self, chat: Chat, progress: Progress) -> str:
        assert chat.binding
        return progress.ts or await self._slack.find_post(chat.binding, _post_id(chat, progress.turn))

    async def _show(self, chat: Chat, run: Run, text: str) -> None:
        assert chat.binding
        post = Post(id=_post_id(chat, run.number), text=with_footer(escape(text), chat))
        button = {"type": "button", "action_id": _STOP, "value": f"{chat.id}:{run.number}", "text": _plain("Stop")}
        blocks = [{"type": "section", "text": _plain(with_footer(text, chat)), "accessory": button}]
        if ts := chat.progress and await self._find(chat, chat.progress):
            await call(
                self._slack.web.chat_update,
                channel=chat.binding.channel,
                ts=ts,
                text=post.text,
                blocks=blocks,
                parse="none",
            )
        else:
            # Noted first, so that after a crash the message is looked for and removed.
            self._note(chat, Progress(run.number))
            ts = await self._slack.post(chat.binding, post, blocks)
        self._note(chat, Progress(run.number, ts))

    async def _remove(self, chat: Chat, progress: Progress) -> None:
        assert chat.binding
        await self._calls.acquire()
        with contextlib.suppress(SlackRefused):
            if ts := await self._find(chat, progress):
                await call(self._slack.web.chat_delete, channel=chat.binding.channel, ts=ts)
        self._shown.pop(chat.id, None)
        self._note(chat, None)

    def _note(self, chat: Chat, progress: Progress | None) -> None:
        self._ledger.update_chat(chat.id, lambda chat: replace(chat, progress=progress))

    async def on_click(self, payload: Json) -> None:
        match payload:
            case {"type": "block_actions", "user": {"id": user}, "actions": [{"action_id": action, "value": value}]}:
                person = await self._slack.person(user)
                chat_id, _, number = value.partition(":")
                chat = self._ledger.state.chats.get(chat_id)
                # The button names its turn, so an old one cannot end a new turn.
                is_current = chat and chat.run and str(chat.run.number) == number and not chat.run.stopping
                if action == _STOP and chat and is_current and person.standing == "member":
                    chat, line = obey(chat, Command("stop"), self._clock())
                    self._ledger.commit(self._ledger.state.with_chat(say(chat, f"{line} (By {escape(person.name)}.)")))


def _post_id(chat: Chat, turn: int) -> str:
    return f"{PROGRESS_ID}{chat.id}:{turn}"


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def _current_tool(transcript: Path) -> str:
    with transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
        calls = (call for line in reversed(file.readlines()) for call in tool_calls(parse_event(line)))
        return next(map(tool_line, calls), "")
