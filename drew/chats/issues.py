"""What the issues that a message names do to its chat."""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.intent import Intent
from drew.chats.parsing.numbered import Settled
from drew.chats.parsing.repo_names import NamedRepo, Naming
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.outbox import queue_post
from drew.model.posts.chats import RoutingNotes
from drew.model.prs.issue import ChatIssue
from drew.permissions.issues import with_issue


def issue_asked_about(chat: Chat) -> ChatIssue | None:
    """What "fix it" would mean."""
    latest = next((issue for issue in chat.issues if issue.role != "reference"), None)
    return latest if latest and latest.role == "asked_about" else None


def with_repos_of_issues(naming: Naming, named: Settled, inherits_from: Chat | None, choices: Sequence[str]) -> Naming:
    """An issue is fixed in its own repository, unless the message names another place. A reference's is only read."""
    inherited = issue_asked_about(inherits_from) if inherits_from else None
    issues = (*named.issues, *([inherited] if inherited else []))
    has_place = bool(naming.targets or named.prs)
    to_change = [] if has_place else [issue.key.repo for issue in issues if issue.role != "reference"]
    spelt = {name.lower(): name for name in choices}
    repos = {repo.name.lower(): repo for repo in naming.repos}
    for repo in (*to_change, *(key.repo for key in named.references)):
        if repo in spelt and (repo in to_change or repo not in repos):
            repos[repo] = NamedRepo(spelt[repo], is_reference=repo not in to_change)
    return replace(naming, repos=tuple(repos.values()))


def with_issues_named(chat: Chat, message: Message, intent: Intent, is_new: bool) -> Chat:
    """`chat` has been promoted. Once it has begun, only a writer adds to the issues that it may change."""
    asks_for_change = message.may_write and intent.is_request and intent.kind != "comment"
    asked_about = issue_asked_about(chat)
    if asked_about and asks_for_change and intent.inherited and intent.named.wants_a_fix:
        chat = with_issue(chat, asked_about.key, "fix")
    for issue in reversed(intent.named.issues):
        if issue.key.repo in chat.repos and (message.may_write or (is_new and issue.role != "reference")):
            is_only_asked_about = issue.role == "fix" and not asks_for_change
            chat = with_issue(chat, issue.key, "asked_about" if is_only_asked_about else issue.role)
    return queue_post(chat, RoutingNotes(intent.named.notes)) if intent.named.notes else chat
