"""The commands that people type in a thread, and what each does to a chat."""

import re
from collections.abc import Iterable
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.inbox import keeping_only
from drew.chats.upkeep.cleanup import with_cancel_noted
from drew.chats.upkeep.set_aside import with_work_set_aside, with_work_taken_back
from drew.model.access import capability_under, lowest
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.posts.commands import (
    Cancelled,
    CommandName,
    CommandReply,
    Dropped,
    Help,
    RepoStatus,
    SchedulesAreElsewhere,
    ScheduleVerb,
    Status,
    StopTooLate,
    TurnStopped,
    Unwatched,
    WatchStatus,
    WhichWatch,
)
from drew.model.posts.prs import link_to
from drew.model.prs.watch import Watch
from drew.permissions.granting import capability_in
from drew.prs.arming import drop_watches
from drew.prs.watch_turns import with_events_stopped
from drew.text import one_line
from drew.turns.questions import retired
from drew.turns.stages import stopping


class Command(Struct, frozen=True):
    name: CommandName
    pr: int = 0
    # The full or short name that came with the number, in lower case.
    repo: str = ""
    schedule: str = ""
    # It speaks of one pull request, as "it" or "this PR", and gives no number.
    means_only_watch: bool = False

    @property
    def is_about_schedules(self) -> bool:
        return self.name in get_args(ScheduleVerb)

    def means(self, watch: Watch) -> bool:
        # After a rename, a link has another name than the config.
        is_there = (
            not self.repo or f"/{watch.repo}".endswith(f"/{self.repo}") or f"/{self.repo}/pull/" in watch.url.lower()
        )
        return is_there and self.pr in (0, watch.pr)


_LONGEST_CHARS = 300
_MOST_SHOWN = 20
_SHOWN_CHARS = 100
_PAUSE_AFTER_MENTION = " \u00a0-\u2013\u2014\u3001\uff0c\uff1a"
_PLAIN = (Command("status"), Command("help"), Command("schedules"))
_EMOJI_OR_STYLE = re.compile(r":[\w+-]{1,40}:|[`*\u200b]|(?<![^\W_])_|_(?![^\W_])")
_PLEASE = r"(?:please|pls|plz)"
_STOP = re.compile(
    rf"(?:(?:{_PLEASE}|ok|okay|no|wait|whoa|just)[,.!]* )*stop(?:[,.!]* stop)*(?: it)?(?:,? now)?(?:,? {_PLEASE})?"
)
_CANCEL = re.compile(rf"(?:{_PLEASE},? )?cancel(?:,? {_PLEASE})?")
_SCHEDULE_NAME = re.compile(r"""(?: ["'“‘]?([\w-]{1,40})["'”’]?)?""")
_ONE_PR = r"(?:pr ?)?(?:#|(\S+?) ?#|(\S+)/pulls?/)?([1-9][0-9]{0,8})(?:[/?#]\S*)?"
_STOP_WATCHING = re.compile(rf"(?:{_PLEASE},? )?stop watching(?: {_ONE_PR})?(?:,? {_PLEASE})?")
_STOP_WATCHING_IT = re.compile(
    rf"(?:{_PLEASE},? )?stop watching (?:it|this|that|(?:this|that|the) (?:pr|pull request|one))(?:,? {_PLEASE})?"
)


def parse_command(text: str) -> Command | None:
    """`text` is the whole message, without the mention. People copy commands from `help`, backticks and all."""
    words = " ".join(
        _EMOJI_OR_STYLE.sub("", text)
        .lower()
        .lstrip(_PAUSE_AFTER_MENTION)
        .rstrip(" \t\r\n\u00a0.!?,;:…\u3002\uff01\uff1f")
        .split()
    )
    if _STOP.fullmatch(words):
        return Command("stop")
    if _CANCEL.fullmatch(words):
        return Command("cancel")
    if _STOP_WATCHING_IT.fullmatch(words):
        return Command("stop watching", means_only_watch=True)
    if len(words) < _LONGEST_CHARS and (one := _STOP_WATCHING.fullmatch(words)):
        typed = one[1] or one[2] or ""
        return Command("stop watching", int(one[3] or 0), "/".join(typed.split("/")[-2:]))
    for verb in ("unschedule", "pause schedule", "resume schedule"):
        if words.startswith(verb) and (named := _SCHEDULE_NAME.fullmatch(words, len(verb))):
            return Command(verb, schedule=named[1] or "")
    return next((command for command in _PLAIN if words == command.name), None)


def run_command(chat: Chat, command: Command, now: float, position: int = 0) -> tuple[Chat, CommandReply]:
    """`position` is the command's place among the messages at the chat's origin, if it was typed there."""
    restriction = chat.restriction
    if restriction is None:
        return _run(chat, command, now, position)
    chat, reply = _run(with_work_taken_back(chat), command, now, position)
    if isinstance(reply, Status):
        capability = lowest(chat.capability, capability_under(restriction.reason))
        reply = replace(reply, capability=capability, watches=(), restriction=restriction.reason)
        reply = replace(
            reply, further=tuple(RepoStatus(one.name, lowest(one.capability, capability)) for one in reply.further)
        )
    return with_work_set_aside(chat), _without_repo(reply) if restriction.is_suspension else reply


def _without_repo(reply: CommandReply) -> CommandReply:
    match reply:
        case Status():
            return replace(reply, repo="", further=())
        case WhichWatch():
            return replace(reply, repos=())
        case Cancelled():
            return replace(reply, unwatched=(), shown=(), is_suspended=True)
        case TurnStopped():
            return replace(reply, shown=())
        case Unwatched():
            return replace(reply, prs=(), unnamed=len(reply.prs))
    return reply


def _run(chat: Chat, command: Command, now: float, position: int) -> tuple[Chat, CommandReply]:
    match command.name:
        case "help":
            return chat, Help()
        case "status":
            return chat, _status(chat, now)
        case "schedules" | "unschedule" | "pause schedule" | "resume schedule":
            return chat, SchedulesAreElsewhere()
        case "stop":
            return _stop(chat, position, now)
        case "stop watching":
            watches = [watch for watch in chat.watches if command.means(watch)]
            if (command.pr or command.means_only_watch) and len(watches) > 1:
                return chat, WhichWatch(command.pr, tuple(watch.repo for watch in watches))
            unwatched = Unwatched(tuple(map(link_to, watches)), command.pr, asked_in=command.repo)
            return replace(drop_watches(chat, watches), updated_at=now), unwatched
        case "cancel":
            cancelled = Cancelled(len(chat.pending), tuple(map(link_to, chat.watches)), _shown(chat.pending))
            return replace(closed(with_cancel_noted(chat)), updated_at=now), cancelled


def closed(chat: Chat) -> Chat:
    chat = retired(with_work_taken_back(chat))
    return replace(keeping_only(stopping(drop_watches(chat, chat.watches))), state="done")


def _stop(chat: Chat, position: int, now: float) -> tuple[Chat, CommandReply]:
    # A `stop` can reach DREW late. It must not end what was asked for after it.
    if chat.run and chat.run.messages and all(message.was_written_after(position) for message in chat.run.messages):
        return chat, StopTooLate()
    had_question = chat.question is not None
    chat = retired(chat)
    kept = tuple(message for message in chat.pending if message.was_written_after(position))
    dropped = [message for message in chat.pending if message not in kept]
    reply = TurnStopped(
        was_running=chat.run is not None, dropped=len(dropped), shown=_shown(dropped), closed_question=had_question
    )
    return replace(keeping_only(stopping(with_events_stopped(chat, dropped)), kept), updated_at=now), reply


def _shown(dropped: Iterable[Message]) -> tuple[Dropped, ...]:
    from_people = [message for message in dropped if not message.cause][:_MOST_SHOWN]
    return tuple(
        Dropped(one.author_name or one.author, one_line(one.text or one.quoted, _SHOWN_CHARS), one.reply_to)
        for one in from_people
    )


def _status(chat: Chat, now: float) -> Status:
    return Status(
        chat_id=chat.id,
        repo=chat.repo,
        capability=chat.capability,
        turns=chat.turns,
        is_closed=chat.state == "done",
        working_s=now - chat.run.claimed_at if chat.run and chat.run.holds_slot else None,
        pending=len(chat.pending) + (len(chat.run.messages) if chat.run and chat.run.put_back else 0),
        watches=tuple(WatchStatus(link_to(watch), watch.detail, watch.hands_off) for watch in chat.watches),
        budget=chat.budget,
        further=tuple(RepoStatus(work.name, capability_in(work, chat.capability)) for work in chat.further_repos),
    )
