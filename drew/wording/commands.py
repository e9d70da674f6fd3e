"""Each command's help, the replies to commands, and what is left of those where anyone can read."""

from collections.abc import Iterable
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from drew.model.posts.commands import (
    Cancelled,
    CapRaised,
    CommandName,
    CommandReply,
    Dropped,
    Help,
    NowWatching,
    SchedulesAreElsewhere,
    Status,
    StopTooLate,
    TurnStopped,
    Unwatched,
    WatchStatus,
    WhichWatch,
)
from drew.model.posts.prs import PrLink
from drew.text import count, duration, usd
from drew.wording.access import restriction_words
from drew.wording.prs.watches import phase_words, pr_link
from drew.wording.text import Bold, Quote, Text, joined

_SLACK_INTRODUCTION: Text = (
    Bold("I'm DREW, a Claude Code session that lives in this thread."),
    """ Mention me with:
• a question, with or without a pull request link: I read the code and answer
• a pull request link: I review it, push fixes, and watch it until it can merge
• a link and “review, don't push”: I only comment on it, as I do on a fork's
• a change to make: I open a pull request, and watch that
• a repository's name, as in “in acme/billing, …”: I work there too
• a task and a time, as in “every Monday at 9, …”: I propose a schedule
• a correction that begins “stop,”, “wait”, “no,” or “actually”: it interrupts my turn

Commands, each as a whole message:""",
)
_GITHUB_INTRODUCTION: Text = (
    Bold("I'm DREW, a coding agent."),
    """ If you have write access, begin a comment with `/drew` and go on with:
• a question: I read the code and answer where you asked
• a change to make: I push it to this pull request, or open one for this issue, and watch it until it can merge
• “review, don't push”: I only comment on this pull request, as I do on a fork's

The label `drew` on an issue asks me to fix it. Commands, each as a whole comment:""",
)


class _HelpLine(Struct, frozen=True, kw_only=True):
    """A front end whose line is empty does not list the command."""

    slack: str
    github: str


def _help_line(name: CommandName) -> _HelpLine:
    match name:
        case "stop":
            return _HelpLine(
                slack="`stop` ends the running turn and drops waiting messages",
                github="`/drew stop` ends the running turn and drops waiting messages",
            )
        case "stop watching":
            return _HelpLine(
                slack="`stop watching` drops every watch, and `stop watching #12` that one",
                github="`/drew stop watching` drops every watch, and `/drew stop watching #12` that one",
            )
        case "cancel":
            return _HelpLine(
                slack="`cancel` does both, and closes this chat",
                github="`/drew cancel` does both, and closes this chat",
            )
        case "status":
            return _HelpLine(
                slack="`status` shows the watches, the spend and what is running",
                github="`/drew status` shows the watches and what is running",
            )
        case "schedules":
            return _HelpLine(slack="`schedules` lists this channel's schedules and triggers", github="")
        case "pause schedule":
            return _HelpLine(
                slack="`pause NAME` and `resume NAME` stop and start one, and `unschedule NAME` removes a schedule",
                github="",
            )
        case "help" | "resume schedule" | "unschedule":
            return _HelpLine(slack="", github="")


def _bullets(lines: Iterable[str]) -> str:
    return "".join(f"\n• {line}" for line in lines if line)


_HELP_LINES = [_help_line(name) for name in get_args(CommandName)]
_SLACK_HELP: Text = (_SLACK_INTRODUCTION, _bullets(line.slack for line in _HELP_LINES))
GITHUB_HELP: Text = (_GITHUB_INTRODUCTION, _bullets(line.github for line in _HELP_LINES))


def command_reply(reply: CommandReply) -> Text:
    match reply:
        case Help():
            return _SLACK_HELP
        case Status():
            return _status(reply)
        case TurnStopped():
            lead = "Stopped." if reply.was_running else "Nothing was running."
            lead += " I have withdrawn my question." if reply.closed_question else ""
            return lead, _dropped(reply.dropped), f" (By {reply.by}.)" if reply.by else "", _quotes(reply)
        case StopTooLate():
            return (
                "This `stop` reached me only after newer work had started, so I left that running. "
                "Say it again to stop it."
            )
        case Cancelled():
            unwatched = (" Stopped watching ", _links(reply.unwatched), ".") if reply.unwatched else ""
            again = "it stays so while it is suspended" if reply.is_suspended else "mention me to open it again"
            return "Cancelled.", _dropped(reply.dropped), unwatched, f" This chat is closed; {again}.", _quotes(reply)
        case Unwatched():
            return _unwatched(reply)
        case WhichWatch(number=0):
            advice = "Say `stop watching #N` for one, or `stop watching` for all."
            return f"I watch more than one pull request here, so I dropped none. {advice}"
        case WhichWatch():
            choices = " or ".join(f"`stop watching {repo}#{reply.number}`" for repo in reply.repos)
            advice = f"Say {choices}." if choices else "Put the repository's name before the number."
            return f"I watch a #{reply.number} in more than one repository, so I dropped none. {advice}"
        case NowWatching():
            return "Watching ", pr_link(reply.pr), "."
        case SchedulesAreElsewhere():
            return "Schedules are listed and changed in their Slack channel, or with `drew schedules`."
        case CapRaised():
            return f"This chat's spend cap is now {usd(reply.cap_usd)}."


def public_reply(reply: CommandReply, repo: str, is_from_elsewhere: bool) -> Text:
    """What the public `repo` is shown of a reply.

    `is_from_elsewhere` says that the chat does not live on GitHub, and so may know other repositories.
    There is no catch-all case, so that mypy asks for a decision about each new reply.
    """
    match reply:
        case Help():
            return GITHUB_HELP
        case Status():
            return _public_status(replace(reply, watches=()) if is_from_elsewhere else reply)
        case TurnStopped():
            return command_reply(replace(reply, by="", shown=_written_in(repo, reply.shown)))
        case StopTooLate():
            return command_reply(reply)
        case SchedulesAreElsewhere():
            return "Schedules cannot be listed or changed from here."
        case Cancelled():
            if is_from_elsewhere:
                return "Cancelled."
            return command_reply(replace(reply, shown=_written_in(repo, reply.shown)))
        case Unwatched():
            return "I am no longer watching that." if is_from_elsewhere else command_reply(reply)
        case NowWatching():
            return "I am watching that." if is_from_elsewhere else command_reply(reply)
        case CapRaised():
            return "This chat's limit has been raised."
        case WhichWatch():
            return "I could not tell which pull request you mean, so I dropped none. Name it as `owner/name#12`."


def _written_in(repo: str, dropped: tuple[Dropped, ...]) -> tuple[Dropped, ...]:
    return tuple(one for one in dropped if one.place and one.place.repo == repo)


def _dropped(number: int) -> str:
    return f" Dropped {count(number, 'waiting message')}." if number else ""


def _quotes(reply: TurnStopped | Cancelled) -> Text:
    quotes = tuple(("\n", Quote(f"{one.author_name}: {one.text or '(no text)'}")) for one in reply.shown)
    rest = reply.dropped - len(reply.shown)
    return (quotes, f"\n\nAnd {rest} more." if quotes and rest else "")


def _links(prs: Iterable[PrLink]) -> Text:
    return joined(", ", map(pr_link, prs))


def _unwatched(reply: Unwatched) -> Text:
    if reply.prs:
        return "Stopped watching ", _links(reply.prs), ". I won't push there unless you ask me to again."
    if reply.unnamed:
        return f"Stopped watching {count(reply.unnamed, 'pull request')}."
    if reply.asked_for:
        return f"I am not watching {reply.asked_in}#{reply.asked_for}."
    return "I am not watching any pull request here."


def watch_status(watch: WatchStatus) -> Text:
    label = ". It has the label `drew:hands-off`, so I push and fix nothing there" if watch.hands_off else ""
    return "• ", pr_link(watch.pr), " ", phase_words(watch.detail), label


def _status(status: Status) -> Text:
    doing = "Idle" if status.working_s is None else f"Working for {duration(status.working_s)}"
    queued = f", {count(status.pending, 'message')} waiting" if status.pending else ""
    budget = status.budget
    access = f" on {status.repo}, {status.capability} access" if status.repo else ""
    lines: list[Text] = [
        (Bold("Closed" if status.is_closed else doing), queued),
        f"Chat `{status.chat_id}`{access}, {count(status.turns, 'turn')}",
        *(f"Also on {repo.name}, {repo.capability} access" for repo in status.further),
        *([restriction_words(status.restriction)] if status.restriction else []),
        *map(watch_status, status.watches),
        f"Spent {usd(budget.spent_usd, budget.is_estimate)} of {usd(budget.cap_usd)}",
    ]
    return joined("\n", lines)


def _public_status(status: Status) -> Text:
    doing = "Closed" if status.is_closed else "Idle" if status.working_s is None else "Working"
    queued = f", {count(status.pending, 'message')} waiting" if status.pending else ""
    watches = map(watch_status, status.watches)
    return joined("\n", [(Bold(doing), queued), *watches])
