"""A chat and what it holds."""

import re
import uuid
from typing import Literal

from msgspec.structs import replace

from drew.attachments import Attachment
from drew.config import Capability
from drew.prices import Usage
from drew.slack_text import ts_order
from drew.stored import Stored
from drew.watch import Cause, PrBranch, Push, Watch

OPERATOR = "operator"
WATCHER = "watcher"
FOOTER = re.compile(r"^drew: chat=([0-9A-Z]{26}) prs=([0-9,]*)\s*\Z", re.MULTILINE)

Wait = Literal["", "slot", "pause", "cap", "daily_cap", "disk", "outage"]
Retry = Literal["", "no_session", "session_rejected", "engine_away", "outage"]


class Binding(Stored, frozen=True):
    channel: str
    thread_ts: str


class Message(Stored, frozen=True, kw_only=True):
    """One thing that a turn must handle."""

    id: str
    author: str
    text: str
    at: float
    author_name: str = ""
    ts: str = ""
    quoted: str = ""
    may_write: bool = False
    cause: Cause | None = None
    files: tuple[Attachment, ...] = ()


class Post(Stored, frozen=True, kw_only=True):
    """mrkdwn that waits to be delivered. Slack stores the id with it, so that it can be found again."""

    id: str
    text: str
    # A file to upload with it, by its path in the chat's folder; and Slack's id for that, once it has one.
    file: str = ""
    upload_id: str = ""


class Progress(Stored, frozen=True):
    """A turn's progress message. With no `ts`, it may or may not have been posted."""

    turn: int
    ts: str = ""


class Refusal(Stored, frozen=True):
    rule: str
    reason: str


class Run(Stored, frozen=True, kw_only=True):
    """The turn that holds the chat, from the scheduler's claim until it is settled."""

    number: int
    messages: tuple[Message, ...]
    capability: Capability
    session_id: str
    resume: bool
    claimed_at: float
    retry: Retry = ""
    context_ts: str = ""
    token_hash: str = ""
    started: bool = False
    adopted: bool = False
    stopping: bool = False
    told_of_files: bool = False
    usage: dict[str, Usage] = {}
    refusals: dict[str, Refusal] = {}


class Outage(Stored, frozen=True):
    """Its pending messages have had a turn that an outage ended."""

    since: float
    retry_at: float


class Chat(Stored, frozen=True, kw_only=True):
    id: str
    title: str
    profile: str
    repo: str
    binding: Binding | None
    requester: str
    session_id: str
    capability: Capability
    state: Literal["active", "done"]
    spend_usd: float
    cap_usd: float
    created_at: float
    updated_at: float
    watches: tuple[Watch, ...]
    requester_name: str = ""
    link: str = ""
    spend_estimated: bool = False
    turns: int = 0
    # The branch to check out. Empty for the default one.
    branch: str = ""
    started_on: tuple[int, ...] = ()
    merged_sources: tuple[PrBranch, ...] = ()
    # Watches that merged, closed or were dropped.
    ended: tuple[PrBranch, ...] = ()
    pushes: dict[str, Push] = {}
    comment_digests: tuple[str, ...] = ()
    has_session: bool = False
    interrupted: bool = False
    # An answer mentioned the requester, and nobody has replied since.
    needs_person: bool = False
    pending: tuple[Message, ...] = ()
    # Messages of turns that failed before any session took them in, so that "try again" has something to refer to.
    unheard: tuple[Message, ...] = ()
    run: Run | None = None
    # While its workspace is being saved and deleted, no turn starts.
    cleaning: bool = False
    has_workspace: bool = False
    save_failed_at: float = 0
    # A bundle of unpushed work that the next cold turn is to be told of.
    saved_work: str = ""
    outage: Outage | None = None
    waiting_for: Wait = ""
    # Older messages in the thread are history, and start nothing.
    since_ts: str = ""
    accepted: tuple[str, ...] = ()
    last_reply_ts: str = ""
    context_ts: str = ""
    people: tuple[str, ...] = ()
    posts: tuple[Post, ...] = ()
    posts_made: int = 0
    progress: Progress | None = None
    parked: str = ""

    @property
    def is_capped(self) -> bool:
        return self.spend_usd >= self.cap_usd

    def watch(self, number: int) -> Watch | None:
        return next((watch for watch in self.watches if watch.pr == number), None)

    def has_seen(self, ts: str) -> bool:
        return ts in self.accepted or ts_order(ts) < ts_order(self.since_ts)


def session_for(chat_id: str, turn_number: int) -> str:
    """Derived rather than drawn, so that the rules stay pure. No two turns can start the same session."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"drew:{chat_id}:{turn_number}"))


def say(chat: Chat, *texts: str, file: str = "") -> Chat:
    """The chat, owing one more post for each text."""
    numbered = enumerate(texts, start=chat.posts_made + 1)
    posts = tuple(Post(id=f"{chat.id}-{number}", text=with_footer(text, chat), file=file) for number, text in numbered)
    return replace(chat, posts=chat.posts + posts, posts_made=chat.posts_made + len(posts))


def with_footer(text: str, chat: Chat) -> str:
    """`drew rebuild` makes a write chat from a footer, so an agent must not be able to end a post with one."""
    if chat.capability == "read" or chat.binding is None:
        return FOOTER.sub(lambda forged: f"`{forged[0].strip()}`", text)
    return f"{text}\ndrew: chat={chat.id} prs={','.join(str(watch.pr) for watch in chat.watches)}"


def with_run(chat: Chat, **changes: object) -> Chat:
    return replace(chat, run=replace(chat.run, **changes)) if chat.run else chat


def with_watch(chat: Chat, watch: Watch) -> Chat:
    return replace(chat, watches=tuple(watch if old.pr == watch.pr else old for old in chat.watches))


def with_people(chat: Chat, *people: str) -> Chat:
    """Those who spoke in the thread: the only ones whom an answer may ping."""
    return replace(chat, people=tuple(dict.fromkeys((*chat.people, *people))))
