"""The commands that people type in a thread, and what each does to a chat."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drew.arming import drop
from drew.chat import Chat, Message, with_run
from drew.slack_text import ts_order
from drew.wording import chats as wording
from drew.wording.prs import stopped_watching


class Command(Struct, frozen=True):
    name: Literal["stop", "stop watching", "cancel", "status", "help"]
    pr: int = 0


_PLAIN = (Command("stop"), Command("stop watching"), Command("cancel"), Command("status"), Command("help"))
_STOP_WATCHING_ONE = re.compile(r"stop watching (?:pr ?)?(?:#|\S+#|\S+/pull/)?([1-9][0-9]{0,8})(?:[/?#]\S*)?")


def parse_command(text: str) -> Command | None:
    """`text` is the whole message, without the mention. People copy commands from `help`, backticks and all."""
    words = " ".join(re.sub(r"[`*_]", "", text).lower().rstrip(" \t\r\n.!?,;:…").split())
    if len(words) < 300 and (one := _STOP_WATCHING_ONE.fullmatch(words)):
        return Command("stop watching", int(one[1]))
    return next((command for command in _PLAIN if words == command.name), None)


def obey(chat: Chat, command: Command, now: float, ts: str = "") -> tuple[Chat, str]:
    """The chat after the command, and the line that answers it. `ts` is the command's place in the thread."""
    match command.name:
        case "help":
            return chat, wording.HELP
        case "status":
            return chat, wording.status(chat, now)
        case "stop":
            return _stop(chat, ts, now)
        case "stop watching":
            watches = [watch for watch in chat.watches if command.pr in (0, watch.pr)]
            return replace(drop(chat, watches), updated_at=now), stopped_watching(watches, command.pr)
        case "cancel":
            stopped = with_run(drop(chat, chat.watches), stopping=True)
            closed = replace(stopped, pending=(), outage=None, waiting_for="", state="done", updated_at=now)
            return closed, wording.cancelled(len(chat.pending), chat.watches)


def _stop(chat: Chat, ts: str, now: float) -> tuple[Chat, str]:
    # The backstop can find a `stop` late. It must not end what was asked for after it.
    def is_newer(message: Message) -> bool:
        return bool(ts and message.ts) and ts_order(message.ts) > ts_order(ts)

    if chat.run and chat.run.messages and all(map(is_newer, chat.run.messages)):
        return chat, wording.LATE_STOP
    kept = tuple(filter(is_newer, chat.pending))
    stopped = replace(with_run(chat, stopping=True), pending=kept, outage=None, waiting_for="", updated_at=now)
    return stopped, wording.stopped(chat.run is not None, len(chat.pending) - len(kept))
