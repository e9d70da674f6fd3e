"""A chat and what it holds."""

import uuid
from typing import Literal

from msgspec.structs import replace

from drew.model.access import Capability
from drew.model.activity import Activity, BackingOff, Idle, Running
from drew.model.budget import Budget
from drew.model.front_ends.origin import Origin, SlackThread
from drew.model.history import History
from drew.model.message import Message
from drew.model.posts.post import Post
from drew.model.posts.turns import Answer
from drew.model.prs.issue import ChatIssue
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import PrBranch, PrToReview, Push, Watch
from drew.model.question import Question
from drew.model.restriction import Restriction
from drew.model.stored import Stored
from drew.model.turns.steering import AnsweredEarly


class Exchange(Stored, frozen=True):
    """What a non-writer asked, and what the agent answered on a copy of the session."""

    questions: tuple[Message, ...]
    answer: str


class Session(Stored, frozen=True, kw_only=True):
    """The Claude Code session that the chat's turns resume."""

    id: str
    exists: bool = False
    # Its last turn ended without an answer.
    interrupted: bool = False
    # The ref of the newest message at the origin that it has been given.
    heard_up_to: str = ""
    # Messages of turns that failed before any session took them in, so that "try again" has something to refer to.
    unheard: tuple[Message, ...] = ()
    # Since its last turn. Its next one gets them as quoted context.
    exchanges: tuple[Exchange, ...] = ()
    # The older model that the chat was last told it had fallen back to.
    fallback_told: str = ""


class Workspace(Stored, frozen=True, kw_only=True):
    """The chat's checkout and home folder."""

    exists: bool = False
    # The janitor deleted the checkout and kept the session, which a turn may resume in a new clone.
    evicted: bool = False
    # Its last turn was stopped for what it wrote to the disk.
    overflowed: bool = False
    # Someone has cancelled the chat since its last turn began.
    cancelled: bool = False
    save_failed_at: float = 0
    save_error: str = ""
    # A bundle of unpushed work from a deleted workspace, of which the next turn is to be told.
    saved_work: str = ""

    @property
    def is_on_disk(self) -> bool:
        return self.exists or self.evicted


class RepoWork(Stored, frozen=True, kw_only=True):
    """What a chat does in one repository. The numbers of pull requests in here are that repository's."""

    # As the config spells it.
    name: str
    # No writer has asked for work in it, so turns only read it. The chat's first repository never is.
    read_only: bool = False
    # The branch to check out. Empty for the default one.
    branch: str = ""
    # The pull requests that the chat's first message named.
    started_on: tuple[int, ...] = ()
    watches: tuple[Watch, ...] = ()
    # Merged pull requests that the chat was asked to review. Their fixes go in new ones.
    merged_sources: tuple[PrBranch, ...] = ()
    # Those that it was asked to review without pushing, the latest first.
    to_review: tuple[PrToReview, ...] = ()
    # Watches that merged, closed or were dropped.
    ended: tuple[PrBranch, ...] = ()
    # The pull requests that have had the notice that comes before a first push.
    authors_told: tuple[int, ...] = ()
    pushes: dict[str, Push] = {}
    # Of the comments that this chat wrote, so that the watcher does not take them for feedback.
    comment_digests: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.name.lower()


class Outbox(Stored, frozen=True, kw_only=True):
    posts: tuple[Post, ...] = ()
    # All that were ever queued. It numbers the next one.
    posts_made: int = 0
    # Why the front end refuses the chat's posts. No turn starts while it does.
    parked: str = ""


class Chat(Stored, frozen=True, kw_only=True):
    id: str
    # The start of its first message.
    title: str
    # That of its pull request or issue, once it has been read.
    subject_title: str = ""
    profile: str
    origin: Origin
    requester: str
    requester_name: str = ""
    # The key of the schedule or trigger that began it.
    routine: str = ""
    # A trigger began it on an outsider's pull request. For life, it can at most comment, and reaches nothing else.
    is_isolated: bool = False
    # Those who have spoken in it: the only ones whom an answer may ping.
    people: tuple[str, ...] = ()
    capability: Capability
    # Those who have asked it for more than reading. It keeps its capability while one of them is a writer.
    sponsors: tuple[str, ...] = ()
    restriction: Restriction | None = None
    state: Literal["active", "done"]
    activity: Activity = Idle()
    # Messages that have had no turn yet.
    inbox: tuple[Message, ...] = ()
    answered_early: tuple[AnsweredEarly, ...] = ()
    session: Session
    budget: Budget
    # The `chat_spend_cap_usd` that its cap was last held to, or 0 if that is not known.
    configured_cap_usd: float = 0
    workspace: Workspace = Workspace()
    # A non-writer's turn has run in the workspace and the session themselves, so no turn that may write can use them.
    used_by_non_writer: bool = False
    # The last turn that gave up the workspace for that reason. An older one may still be on some machine.
    afresh_at_turn: int = 0
    # By name in lower case. The first is the one that the chat began in, where turns start.
    repos: dict[str, RepoWork]
    # It has read, as a submodule, a configured repository that is not among them. Its session keeps that for life.
    has_read_submodule: bool = False
    # The key of the one in which it was last asked for a review without a push. Empty for the first.
    review_repo: str = ""
    # The latest first.
    issues: tuple[ChatIssue, ...] = ()
    outbox: Outbox = Outbox()
    turns: int = 0
    history: History = History()
    # The agent has asked something, and nobody has replied since.
    needs_person: bool = False
    # At most one is open. The others still have buttons to remove.
    questions: tuple[Question, ...] = ()
    created_at: float
    updated_at: float

    @property
    def run(self) -> Running | None:
        return self.activity if type(self.activity) is Running else None

    @property
    def pending(self) -> tuple[Message, ...]:
        """Every message that waits for a turn, in order."""
        return self.activity.messages + self.inbox if isinstance(self.activity, BackingOff) else self.inbox

    @property
    def work(self) -> RepoWork:
        """Its work in its first repository."""
        return next(iter(self.repos.values()))

    @property
    def repo(self) -> str:
        return self.work.name

    @property
    def latest_reviewed(self) -> RepoWork:
        return self.repos.get(self.review_repo, self.work)

    @property
    def further_repos(self) -> list[RepoWork]:
        return list(self.repos.values())[1:]

    @property
    def watches(self) -> tuple[Watch, ...]:
        watches: tuple[Watch, ...] = ()
        for work in self.repos.values():
            watches += work.watches
        return watches

    @property
    def question(self) -> Question | None:
        return next((question for question in self.questions if not question.closing), None)

    @property
    def unsent_posts(self) -> tuple[Post, ...]:
        """Those in its outbox, and those that are set aside."""
        return self.outbox.posts + (self.restriction.posts if self.restriction else ())

    def is_unsent(self, question: Question) -> bool:
        return not question.ref and any(is_post_of(question, post) for post in self.unsent_posts)

    def may_show_buttons(self, question: Question) -> bool:
        is_in_slack = isinstance(self.origin, SlackThread) and (bool(question.ref) or self.is_unsent(question))
        return is_in_slack and bool(question.ask.choices)

    def pr_label(self, key: PrKey) -> str:
        """A bare number means the first repository."""
        return f"#{key.number}" if key.repo == self.work.key else str(key)

    def watch(self, key: PrKey) -> Watch | None:
        work = self.repos.get(key.repo)
        return next((watch for watch in work.watches if watch.pr == key.number), None) if work else None


def session_for(chat_id: str, turn_number: int) -> str:
    """Derived rather than drawn, so that the rules stay pure. No two turns can start the same session."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"drew:{chat_id}:{turn_number}"))


def is_post_of(question: Question, post: Post) -> bool:
    """A question in plain words is in its turn's answer. Any other has a post to itself."""
    content = post.content
    return (
        isinstance(content, Answer) and content.turn == question.turn and bool(content.ask) == bool(question.ask.text)
    )


def with_question(chat: Chat, question: Question, **changes: object) -> Chat:
    return replace(chat, questions=tuple(replace(one, **changes) if one == question else one for one in chat.questions))


def with_run(chat: Chat, **changes: object) -> Chat:
    return replace(chat, activity=replace(chat.run, **changes)) if chat.run else chat


def with_session(chat: Chat, **changes: object) -> Chat:
    return replace(chat, session=replace(chat.session, **changes))


def with_workspace(chat: Chat, **changes: object) -> Chat:
    return replace(chat, workspace=replace(chat.workspace, **changes))


def with_outbox(chat: Chat, **changes: object) -> Chat:
    return replace(chat, outbox=replace(chat.outbox, **changes))


def with_work(chat: Chat, **changes: object) -> Chat:
    return with_work_in(chat, chat.work.key, **changes)


def with_work_in(chat: Chat, repo: str, **changes: object) -> Chat:
    """`repo` is in lower case."""
    return replace(chat, repos=chat.repos | {repo: replace(chat.repos[repo], **changes)})


def with_watch(chat: Chat, watch: Watch) -> Chat:
    work = chat.repos[watch.repo]
    watches = tuple(watch if old.pr == watch.pr else old for old in work.watches)
    return with_work_in(chat, watch.repo, watches=watches)


def with_people(chat: Chat, *people: str) -> Chat:
    return replace(chat, people=tuple(dict.fromkeys((*chat.people, *people))))


def sponsors_of(chat: Chat) -> tuple[str, ...]:
    """The people on whose word it writes. In a converted or rebuilt chat, that may be anyone who has spoken."""
    return chat.sponsors or (chat.requester, *chat.people)


def with_sponsor(chat: Chat, user: str) -> Chat:
    return replace(chat, sponsors=tuple(dict.fromkeys((*chat.sponsors, user))))


def with_pending(chat: Chat, messages: tuple[Message, ...]) -> Chat:
    """Replaces `pending`. A chat stops backing off when none of the messages that it would retry is left."""
    if not isinstance(chat.activity, BackingOff):
        return replace(chat, inbox=messages)
    retried = tuple(message for message in messages if message in chat.activity.messages)
    inbox = tuple(message for message in messages if message not in retried)
    return replace(chat, inbox=inbox, activity=replace(chat.activity, messages=retried) if retried else Idle())
