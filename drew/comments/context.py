"""What a turn is told of an issue or a pull request, and of what people said on it."""

import re
from collections.abc import Collection, Iterator

import msgspec
from msgspec import Struct

from drew.comments.conversation import Comment, Conversation
from drew.github.comments.marker import without_marker
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.github import request_id
from drew.model.front_ends.origin import GitHubPlace
from drew.text import one_line, text_digest
from drew.turns.prompt.frame import Remark

_LONGEST_BOT_COMMENT_CHARS = 4000
_HIDDEN_OR_CODE = re.compile(r"(?P<code>(?<!`)(?P<ticks>`++).+?(?P=ticks))|<!--.*?(?:-->|\Z)", re.DOTALL)
_LEFT_OUT = Remark("Someone who has no write access", "(left out)")


class Heard(Struct, frozen=True):
    """How much of one conversation a session has been given."""

    description: str = ""
    # By source, the highest id.
    newest: dict[str, int] = {}
    last_review_at: float = 0

    def includes(self, comment: Comment) -> bool:
        return comment.id <= self.newest.get(comment.source, 0) and comment.submitted_at <= self.last_review_at


def heard_by(chat: Chat, run: Running) -> dict[int, Heard]:
    """By number. A new session has heard nothing."""
    if not run.resume or not chat.session.heard_up_to:
        return {}
    return msgspec.json.decode(chat.session.heard_up_to, type=dict[int, Heard])


def as_cursor(heard: dict[int, Heard]) -> str:
    return msgspec.json.encode(heard).decode()


def all_of(conversation: Conversation) -> Heard:
    by_id = sorted(conversation.comments, key=lambda comment: comment.id)
    description = text_digest(f"{conversation.title}\n{conversation.body}")
    last_review_at = max((comment.submitted_at for comment in by_id), default=0)
    return Heard(description, {comment.source: comment.id for comment in by_id}, last_review_at)


def unheard(conversation: Conversation, heard: Heard, chat: Chat, run: Running) -> list[Comment]:
    """A request is context only for a new session, and only after its own turn. So is what DREW wrote."""
    coming = {message.id for message in (*run.messages, *chat.pending)}
    asked_in = _review_threads_asked_in(run)

    def is_context(comment: Comment) -> bool:
        if request_id(comment.source, comment.id) in coming or not comment.body.strip():
            return False
        # "Fix this" means the thread, however long ago the session heard it.
        if comment.review_thread in asked_in:
            return True
        is_known = _is_drews(comment) or comment.body.lstrip().lower().startswith("/drew")
        return not heard.includes(comment) and not (run.resume and is_known)

    return list(filter(is_context, conversation.comments))


def remarks_on(
    place: GitHubPlace, conversation: Conversation, heard: Heard, chat: Chat, run: Running, writers: Collection[str]
) -> Iterator[Remark]:
    """`writers` has the logins with write access. Of what others wrote, only the description reaches the agent."""
    name = f"{'pull request' if conversation.is_pr else 'issue'} #{place.number}"
    if all_of(conversation).description != heard.description:
        standing = "" if conversation.author in writers else ", who has no write access"
        edited = ", edited since your last turn" if heard.description else ""
        description = f"{one_line(conversation.title, 300)}\n\n{_visible(conversation.body)}"
        yield Remark(f"The {name}, by @{conversation.author}{standing}{edited}", description)
    last = None
    for comment in unheard(conversation, heard, chat, run):
        remark = _remark(comment, name, writers)
        if not (remark is last is _LEFT_OUT):
            yield remark
        last = remark


def _remark(comment: Comment, name: str, writers: Collection[str]) -> Remark:
    where = f"on {_lines_of(comment)}" if comment.review_thread else f"on {name}"
    if _is_drews(comment):
        return Remark(f"DREW, {where}", without_marker(comment.body))
    if comment.is_bot:
        return Remark(f"{comment.login} (a bot), {where}", _visible(comment.body)[:_LONGEST_BOT_COMMENT_CHARS])
    return Remark(f"@{comment.login}, {where}", _visible(comment.body)) if comment.login in writers else _LEFT_OUT


def _is_drews(comment: Comment) -> bool:
    return comment.by_viewer and (comment.is_bot or comment.marker is not None)


def _review_threads_asked_in(run: Running) -> set[int]:
    return {message.reply_to.review_thread for message in run.messages if message.reply_to} - {0}


def _lines_of(comment: Comment) -> str:
    return one_line(comment.path, 300) + (f":{comment.lines}" if comment.lines else "")


def _visible(body: str) -> str:
    """The person who hands DREW an issue has not seen what is hidden in it."""
    return _HIDDEN_OR_CODE.sub(lambda found: found["code"] or "", body).strip()
