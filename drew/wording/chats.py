"""Why a message is not taken, how it was understood, and why it waits."""

from collections.abc import Sequence

from drew.model.message import OPERATOR
from drew.model.posts.chats import (
    AskedOnGitHub,
    CapReached,
    ChatLine,
    DefaultRepoTaken,
    InboxFull,
    LinksLeftOut,
    MustWait,
    NamespaceBlocked,
    NotAMember,
    NotAWriter,
    NotTaken,
    NotTakenReason,
    OperatorWrote,
    OverLimit,
    QuestionLapsed,
    RepoUnclear,
    RouterFailed,
    RoutingNote,
    RoutingNotes,
    TooManyRepos,
)
from drew.model.posts.issues import IssueUnusable, TakenAsReference
from drew.model.prs.pr_key import PrKey
from drew.text import one_line, usd
from drew.wording.prs.issues import issue_line
from drew.wording.prs.refusals import pr_line
from drew.wording.routines.runs import how_to_raise_cap
from drew.wording.text import Bold, Link, Quote, Text, joined, mention

_CHOICES_NAMED = 30
_NOT_TAKEN: dict[NotTakenReason, str] = {
    "no_chat": "There is no chat in this thread yet. Mention me with a question or a request to start one.",
    "no_chat_on_github": "I have no chat here yet. Write `/drew` and a question or a request to start one.",
    "overtaken": "Dropped a message that was still waiting to start.",
    "transferred": "This issue was transferred before I answered a request on it. Ask again if you want it done here.",
    "from_bot": "I don't take requests from bots or workflows. A member can mention me in this thread to pick this up.",
    "unserved_channel": "I'm not set up for this channel. Whoever runs DREW can add it to `slack.channels`.",
    "dms_off": "I don't take direct messages. Mention me in a channel, or ask whoever runs DREW to turn on `dms`.",
    "slack_off": "I'm not set up for Slack. Whoever runs DREW can add a `[slack]` table to its config and restart it.",
    "shared_channel": (
        "This channel is shared with another organisation, so I don't work here. Ask me in an internal channel, "
        "or ask whoever runs DREW to add this one to `slack.shared_channels`."
    ),
    "no_repo": "No repository is set up for use from here. Whoever runs DREW can tell you which channel to ask in.",
    "no_group_dm_scopes": (
        "I can't read group direct messages yet. Whoever runs DREW can see what its Slack app lacks with `drew doctor`."
    ),
}


def chat_line(line: ChatLine) -> Text:
    match line:
        case NotTaken():
            return _NOT_TAKEN[line.reason]
        case QuestionLapsed():
            words = " My question has had no answer, so I am closing this chat. Ask me again to go on."
            return mention(line.user), words
        case InboxFull():
            return (
                f"{line.limit} messages are already waiting here, so I did not take this one. "
                "Send it again after my next answer, or say `stop` to drop them."
            )
        case NotAMember():
            return mention(line.user), " ", _not_a_member(line.is_identified)
        case RoutingNotes():
            return joined("\n", map(_routing_note, line.notes))
        case OperatorWrote():
            return Bold("The operator"), " wrote, from the terminal:\n", Quote(one_line(line.text, 500))
        case AskedOnGitHub():
            return Bold(line.login), " wrote ", Link(line.link, "on GitHub"), ":\n", Quote(one_line(line.text, 500))
        case MustWait():
            return _must_wait(line)
        case CapReached() if line.routine:
            return _run_at_cap(line)
        case CapReached():
            spent = f"{usd(line.budget.spent_usd, line.budget.is_estimate)} of its {usd(line.budget.cap_usd)} cap"
            advice = f"Reply to allow {usd(line.step_usd)} more."
            return mention(line.requester), f" this chat has spent {spent}, so I have stopped. {advice}"


def _run_at_cap(line: CapReached) -> Text:
    """Nobody asked for this chat, so any writer can raise its cap, and the next run will meet the same one."""
    kind, _, name = line.routine.partition(":")
    is_configured, budget = line.requester == OPERATOR, line.budget
    maker: Text = "" if is_configured else (mention(line.requester), " ")
    return maker, (
        f"This run has spent {usd(budget.spent_usd, budget.is_estimate)}, and its cap is {usd(budget.cap_usd)}, so I "
        f"can do no more here. A writer who mentions me in this thread allows {usd(line.step_usd)} more. "
        f"{how_to_raise_cap(kind, name, is_configured)}"
    )


def _not_a_member(is_identified: bool) -> str:
    if is_identified:
        return "I only take requests from full members of this workspace. Ask one of them to mention me."
    return "Slack would not tell me who you are, so I can't take this. Ask whoever runs DREW."


def _must_wait(line: MustWait) -> Text:
    match line.reason:
        case "pause":
            return "The operator has paused DREW. This is queued and starts when they resume it."
        case "daily_cap":
            return "DREW has reached its daily spend cap. This is queued until midnight, or until it is raised."
        case "disk":
            return "DREW's disk is full. This is queued and starts when there is room again."
        case "cap" if line.routine:
            return "This chat is at its spend cap. This is queued until a writer mentions me here, which raises it."
        case "cap":
            return (
                "This chat is at its spend cap. This is queued until ",
                mention(line.requester),
                " replies to raise it.",
            )
        case "slot":
            return "All my turn slots are busy. This is queued and starts as soon as one is free."
        case "runner_full":
            return "The runner for this chat is busy with other turns. This is queued and starts when it has room."
        case "runner_away":
            return (
                "No runner can take this chat just now. This is queued until one can. If that lasts, tell the operator."
            )


def _routing_note(note: RoutingNote) -> Text:
    match note:
        case NotAWriter():
            return mention(
                note.user
            ), " you are not among DREW's `writers`, so I'll look at this without changing anything."
        case OverLimit(is_isolated=True):
            return (
                "This chat began on an outsider's pull request, so I'll only comment. For a change, start a new thread."
            )
        case OverLimit():
            instead = "only comment" if note.limit == "comment" else "look at this without changing anything"
            return f"DREW's config has `max_capability = \"{note.limit}\"` here, so I'll {instead}."
        case DefaultRepoTaken():
            return f"Working in {note.repo}, the default here. If you meant another repository, say `stop`."
        case RouterFailed():
            return (
                f"I could not tell whether this asks for a change, so I am treating it as a question. {note.cause} "
                "If you do want a change, reply `go ahead`."
            )
        case LinksLeftOut():
            return (
                f"I take {note.limit} pull requests from one message, so I left out {_by_repo(note.prs)}. "
                "Send those in another message."
            )
        case NamespaceBlocked():
            return (
                f"{note.repo} has a branch named `drew`, so git cannot create my `drew/…` branches and I can't open a "
                "pull request. Rename or delete that branch, and mention me again."
            )
        case RepoUnclear():
            return _which_repo(note)
        case TooManyRepos():
            return (
                f"A chat holds at most {note.limit} repositories, so I left out {', '.join(note.left_out)}. "
                "Start a new thread for the rest."
            )
        case IssueUnusable() | TakenAsReference():
            return issue_line(note)
        case _:
            return pr_line(note)


def _which_repo(note: RepoUnclear) -> str:
    if note.may_be_context:
        places = " or in ".join(note.choices)
        return (
            f"I can't tell whether the work belongs in {places}, so I'll push nothing yet. "
            f"For a change, reply with the place, as in `fix it in {note.choices[0]}`."
        )
    more = len(note.choices) - _CHOICES_NAMED
    choices = ", ".join(note.choices[:_CHOICES_NAMED]) + (f" and {more} more" if more > 0 else "")
    if note.is_ambiguous:
        return f"`{note.typed}` fits more than one repository: {choices}. Ask again with the full name."
    return f"I am not set up for a repository `{note.typed}` here, so I can't see it. I can work in: {choices}."


def _by_repo(prs: Sequence[PrKey]) -> str:
    numbers: dict[str, list[str]] = {}
    for pr in prs:
        numbers.setdefault(pr.repo, []).append(f"#{pr.number}")
    return "; ".join(repo + ", ".join(in_repo) for repo, in_repo in numbers.items())
