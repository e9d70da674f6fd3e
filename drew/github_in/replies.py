"""A comment with no `/drew` that answers the agent's question."""

from collections.abc import Iterable

from drew.github.comments.plain_replies import could_answer
from drew.github_in.inbox import chat_for, waiting_at
from drew.model.front_ends.github import GitHubRequest
from drew.model.state import State
from drew.text import text_digest


def is_awaited(state: State, request: GitHubRequest, body: str = "") -> bool:
    """With no `body`, whether it is worth reading."""
    chat = chat_for(state, request.place)
    if chat is None or not (question := chat.question) or question.place != request.place:
        return False
    # Under a personal token, the agent's own comments carry that person's name.
    is_own = bool(body) and any(text_digest(body) in work.comment_digests for work in chat.repos.values())
    is_taken = any(one.is_plain for one in waiting_at(state, request.place.conversation))
    return not is_own and not is_taken and could_answer(question, request.login, request.written_at, body)


def first_replies(requests: Iterable[GitHubRequest]) -> list[GitHubRequest]:
    """A question has one answer. What follows it is conversation again."""
    kept: list[GitHubRequest] = []
    for request in sorted(requests, key=lambda one: (one.written_at, one.source_id)):
        if not (request.is_plain and any(one.place == request.place for one in kept)):
            kept.append(request)
    return kept
