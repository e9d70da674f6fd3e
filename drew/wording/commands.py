"""The replies to commands."""

from collections.abc import Iterable

from drew.model.posts.commands import (
    Cancelled,
    CapRaised,
    CommandReply,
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

_HELP: Text = (
    Bold("I'm DREW, a Claude Code session that lives in this thread."),
    """ Mention me with:
• a question, with or without a pull request link: I read the code and answer
• a pull request link: I review it, push fixes, and watch it until it can merge
• a link and “review, don't push”: I only comment on it, as I do on a fork's
• a change to make: I open a pull request, and watch that
• a repository's name, as in “in acme/billing, …”: I work there too
• a task and a time, as in “every Monday at 9, …”: I propose a schedule
• a correction that begins “stop,”, “wait”, “no,” or “actually”: it interrupts my turn

Commands, each as a whole message:
• `stop` ends the running turn and drops waiting messages
• `stop watching` drops every watch, and `stop watching #12` that one
• `cancel` does both, and closes this chat
• `status` shows the watches, the spend and what is running
• `schedules` lists this channel's schedules and triggers
• `pause NAME` and `resume NAME` stop and start one, and `unschedule NAME` removes a schedule""",
)


def command_reply(reply: CommandReply) -> Text:
    match reply:
        case Help():
            return _HELP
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
