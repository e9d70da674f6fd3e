"""What a write chat may do with issues and labels, and what its turns record of that."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from drew.github.comments.authors_say import HANDS_OFF
from drew.model.chat import Chat, with_run
from drew.model.prs.issue import ChatIssue, IssueRole
from drew.model.prs.pr_key import PrKey

MOST_NEW_ISSUES_A_TURN = 3
# These give orders to DREW, so only people set them.
RESERVED_LABELS = ("drew", HANDS_OFF)
_MOST_KEPT = 50
# An issue that is named again keeps the stronger of its two roles.
_STRENGTH: tuple[IssueRole, ...] = ("reference", "opened", "asked_about", "fix")


class IssueOpening(Struct, frozen=True, tag="issue_opening"):
    """Recorded before the request goes upstream, so that requests made together cannot pass the limit."""

    attempt: str


class IssueOpened(Struct, frozen=True, tag="issue_opened"):
    key: PrKey


class IssueLinked(Struct, frozen=True, tag="issue_linked"):
    """The description of the chat's pull request `pr` closes the issue."""

    key: PrKey
    pr: int


IssueRecord = IssueOpening | IssueOpened | IssueLinked


def is_reserved(label: str) -> bool:
    return "".join(label.split()).lower() in RESERVED_LABELS


def may_set_label(label: str, listed: Collection[str]) -> bool:
    return label.lower() in (name.strip().lower() for name in listed) and not is_reserved(label)


def with_issue(chat: Chat, key: PrKey, role: IssueRole) -> Chat:
    old = next((issue for issue in chat.issues if issue.key == key), ChatIssue(key, role))
    new = replace(old, role=max(role, old.role, key=_STRENGTH.index))
    return replace(chat, issues=(new, *(issue for issue in chat.issues if issue.key != key))[:_MOST_KEPT])


def with_issue_record(chat: Chat, record: IssueRecord) -> Chat:
    match record:
        case IssueOpening():
            attempts = (*chat.run.issue_openings, record.attempt) if chat.run else ()
            return with_run(chat, issue_openings=tuple(dict.fromkeys(attempts))[:MOST_NEW_ISSUES_A_TURN])
        case IssueOpened():
            return with_issue(chat, record.key, "opened")
        case IssueLinked():
            linked = (replace(one, fixed_by=record.pr) if one.key == record.key else one for one in chat.issues)
            return replace(chat, issues=tuple(linked))
