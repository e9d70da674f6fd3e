"""GitHub lets no author approve their own pull request. DREW holds those who asked it for one to the same rule."""

from msgspec import Struct

from drew.config.schema import Config
from drew.github.comments.requested_by import logins_in
from drew.github.snapshot import Snapshot
from drew.model.chat import Chat
from drew.model.prs.watch import Watch
from drew.prs.requesters import requesters_of


class Shortfall(Struct, frozen=True):
    """Why the approvals that GitHub counts are not enough for DREW."""

    # Those whose approval is, or may be, a requester's own.
    approvers: tuple[str, ...]
    is_certain: bool
    # How many more approvals would settle it, or 0 if no number is known to.
    missing: int = 0


def approval_shortfall(pr: Snapshot, watch: Watch, chat: Chat, config: Config) -> Shortfall | None:
    """None where no requester has approved, too: then GitHub's own count is right."""
    is_drews = watch.opened_by_drew or pr.requested_by or (pr.by_viewer and pr.author.is_bot)
    if not is_drews or pr.required_approvals == 0:
        return None
    requesters = requesters_of(chat, config)
    # The body names those who asked in the chat that opened it, which may be another.
    asked = {login.lower() for login in (*requesters.logins, *logins_in(pr.requested_by))}
    authors = (review.comment.author for review in pr.standing_reviews if review.state == "APPROVED")
    approvers = tuple(dict.fromkeys(author.login for author in authors if author.can_write))
    own = tuple(login for login in approvers if login.lower() in asked)
    # A requester who is not in `[people]` may have any login, even one that is there under a mistyped id.
    doubtful = tuple(login for login in approvers if requesters.unmapped and login not in own)
    if not own and not doubtful:
        return None
    if pr.required_approvals is None:
        return Shortfall(own or doubtful, is_certain=bool(own))
    missing = pr.required_approvals - (len(approvers) - len(own))
    if missing > 0:
        return Shortfall(own, is_certain=True, missing=missing) if own else None
    missing += min(len(doubtful), len(requesters.unmapped))
    return Shortfall(doubtful, is_certain=False, missing=missing) if missing > 0 else None
