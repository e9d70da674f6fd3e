"""DREW's lines as they read on GitHub, and what is left of them where anyone can read."""

from msgspec.structs import replace

from drew.model.posts.access import CapLowered, NotServed, PermitsLost, Restricted, RestrictionLifted
from drew.model.posts.chats import (
    CapReached,
    InboxFull,
    MustWait,
    NamespaceBlocked,
    NotAWriter,
    NotTaken,
    OperatorWrote,
    OverLimit,
    QuestionLapsed,
    RouterFailed,
    RoutingNote,
    RoutingNotes,
)
from drew.model.posts.commands import CommandReply, Help
from drew.model.posts.post import Line
from drew.model.posts.prs import (
    AutoMergeOff,
    DriveEnded,
    HandsOffChanged,
    HeadIsDefault,
    NoLongerPushing,
    OutOfAttempts,
    OutOfWakes,
    PhaseChanged,
    PrAlreadyMerged,
    PrHandledElsewhere,
    PrUnreadable,
    PrUnusable,
    ReviewReminder,
    Stalled,
)
from drew.model.posts.turns import (
    EmptyAnswer,
    ErrorText,
    FilesNotFetched,
    FilesNotSent,
    ModelFellBack,
    OutOfSteps,
    ServiceFailed,
    SessionReplaced,
    SetupFailed,
    StepsVetoed,
    TimedOut,
    TurnFailed,
    WillRetry,
)
from drew.wording.commands import GITHUB_HELP, public_reply
from drew.wording.lines import words_for
from drew.wording.prs.watches import pr_link
from drew.wording.text import Text, joined, mention

_OPERATOR_KNOWS = "Whoever runs DREW can see why."
_NOT_ALL_DONE = f"I could not do all of that. {_OPERATOR_KNOWS}"
ANSWER_WITHHELD = (
    "I have answered, but not here: this repository is public, and the answer may draw on things that are not. "
    "You find it where the work on this pull request was asked for."
)
TRANSFERRED = "The issue was transferred to another repository."
KEPT_FAILING = "GitHub kept failing on it."

# DREW hears only what begins with /drew, so each invitation to reply has to say so, and a bare /drew only gets help.
# The longer phrases come first.
_PHRASES = {
    "Mention me with": "Comment `/drew` with",
    "Mention me to": "Comment `/drew` with a message to",
    "mention me to": "comment `/drew` with a message to",
    "mention me again": "ask again with `/drew`",
    "Mention me again": "Ask again with `/drew`",
    "Ask me again": "Ask again with `/drew`",
    "Mention me": "Comment `/drew`",
    "mention me": "comment `/drew`",
    "Reply to": "Comment `/drew` with a message to",
    "reply, and": "comment `/drew` with a message, and",
    "reply `": "comment `/drew ",
    " replies to raise": " comments `/drew` with a message to raise",
    "requester replies": "requester comments `/drew` with a message",
    "`stop`": "`/drew stop`",
    "`stop watching": "`/drew stop watching",
    "`help`": "`/drew help`",
    "`cancel`": "`/drew cancel`",
    "`status`": "`/drew status`",
    "in this thread": "here",
    "from the thread": "from these comments",
    "or start a new thread": "or ask in a new issue",
    "Start a new thread for it": "Ask there",
}


def in_github_terms(words: str) -> str:
    for phrase, on_github in _PHRASES.items():
        words = words.replace(phrase, on_github)
    return words


def private_words(line: Line, by_operator: bool = False) -> Text:
    if isinstance(line, Help):
        return GITHUB_HELP
    # Only a reaction in Slack approves a merge.
    return words_for(replace(line, offers_merge=False) if isinstance(line, PhaseChanged) else line, by_operator)


def public_words(line: Line, repo: str, is_from_elsewhere: bool) -> Text:
    """Nothing of a line is shown in the public `repo` unless it is listed here or, for a command, in `public_reply`.

    `is_from_elsewhere` says that its chat does not live on GitHub, and so may know other repositories.
    """
    if isinstance(line, CommandReply):
        return public_reply(line, repo, is_from_elsewhere)
    match line:
        case InboxFull() | SessionReplaced() | RestrictionLifted():
            return private_words(line)
        case (
            TurnFailed(TimedOut() | OutOfSteps() | EmptyAnswer())
            | MustWait("slot" | "pause")
            | NotTaken("no_chat" | "overtaken" | "transferred")
        ):
            return private_words(line)
        case QuestionLapsed():
            return private_words(line)
        case RoutingNotes():
            return joined("\n", (_public_note(note, repo) for note in line.notes))
        case PrUnusable() | PrHandledElsewhere() | HeadIsDefault() | NoLongerPushing() | PrAlreadyMerged():
            return _public_note(line, repo)
        case HandsOffChanged() | AutoMergeOff() if not is_from_elsewhere:
            return private_words(line)
        case PhaseChanged() | Stalled() | OutOfWakes() | OutOfAttempts() | DriveEnded() if not is_from_elsewhere:
            return private_words(line)
        case ReviewReminder() if not is_from_elsewhere:
            return private_words(line)
        case PrUnreadable() if not is_from_elsewhere:
            return mention(line.requester), " I cannot read ", pr_link(line.pr), f" for now. {_OPERATOR_KNOWS}"
        case CapReached():
            return mention(line.requester), " this chat has reached a limit, so I have stopped. Reply to go on."
        case MustWait("cap"):
            return (
                "This chat has reached a limit. This is queued until ",
                mention(line.requester),
                " replies to raise it.",
            )
    return _SHORT_FORMS.get(type(line), _NOT_ALL_DONE)


# None holds anything of the line that it stands for.
_SHORT_FORMS: dict[type, str] = {
    TurnFailed: f"I could not finish this. {_OPERATOR_KNOWS} Mention me to try again.",
    ErrorText: f"That did not work. {_OPERATOR_KNOWS} Mention me to try again.",
    WillRetry: "Something that I depend on is down. I'll keep trying, and answer here once it is back.",
    MustWait: "This is queued, and starts as soon as I can take it.",
    SetupFailed: f"The repository's `setup` failed, so I worked without it. {_OPERATOR_KNOWS}",
    ServiceFailed: f"One of the repository's services failed, so some tests may not have run. {_OPERATOR_KNOWS}",
    StepsVetoed: "The repository's own Claude Code settings blocked some of my steps.",
    ModelFellBack: "I am using another model than usual.",
    FilesNotFetched: "I could not read all that was said or attached here, and go on without it.",
    FilesNotSent: "I left out some files that are over my limits.",
    OperatorWrote: "The operator has sent this chat a message from the terminal.",
    Restricted: f"This chat has lost some of its access, so I push nothing here. {_OPERATOR_KNOWS}",
    NotServed: f"I did not take this, because this chat is suspended. {_OPERATOR_KNOWS}",
    NotTaken: f"I did not take this. {_OPERATOR_KNOWS}",
    PermitsLost: "DREW's config has changed what I may do here. If I was at work, ask again.",
    CapLowered: "DREW's config has lowered a limit of this chat.",
}


def _public_note(note: RoutingNote | PrAlreadyMerged, repo: str) -> Text:
    match note:
        case PrHandledElsewhere() if note.pr.repo == repo:
            return f"I am already working on {note.pr} at someone else's request. Ask me on that pull request."
        case PrUnusable(reason="no_access"):
            return f"I can't look that up. {_OPERATOR_KNOWS}"
        case PrAlreadyMerged() if note.pr.repo == repo:
            return private_words(note)
        case PrUnusable() | HeadIsDefault() | NoLongerPushing() if note.pr.repo == repo:
            return private_words(RoutingNotes((note,)))
        case NamespaceBlocked() if note.repo.lower() == repo:
            return private_words(RoutingNotes((note,)))
        case OverLimit():
            return f"I may not push here, so I'll change no code. {_OPERATOR_KNOWS}"
        case NotAWriter() | RouterFailed():
            return "I am treating this as a question. If you do want a change, reply `go ahead`."
    return "I can't work on everything that this names from here."


def file_not_shown(name: str, path: str) -> str:
    """`path` is empty in a public repository."""
    place = f"finds it in this chat's folder, at {path}" if path else "has it"
    return f"I made the file {name}, which a comment cannot hold. Whoever runs DREW {place}."


def not_posted(cause: str) -> str:
    """`cause` is empty in a public repository."""
    return f"I could not post a message here. {cause or _OPERATOR_KNOWS} Ask again with `/drew`."
