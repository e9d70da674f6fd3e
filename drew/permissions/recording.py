"""How each of the gateway's records changes the state."""

from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.activity import Running
from drew.model.chat import Chat, RepoWork, with_run, with_watch, with_work_in
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Push, remembered
from drew.model.state import State
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.model_calls import CallRecord, with_call_record
from drew.permissions.issues import IssueLinked, IssueOpened, IssueOpening, with_issue_record
from drew.permissions.proposals import Proposing, with_proposal
from drew.permissions.records import (
    Asking,
    AuthorTold,
    AutoMergeStopping,
    Commenting,
    ConnectorCalled,
    PrOpened,
    Pushing,
    Record,
    Refused,
    SubmoduleRead,
    TokenIssued,
)
from drew.permissions.write_set import write_set_of
from drew.prs.arming import arm_opened
from drew.prs.auto_merge import with_auto_merge_stop
from drew.prs.requesters import with_steerers_as_sponsors

_REFUSALS_KEPT = 200
_COMMENTS_KEPT = 300


def with_record(state: State, turn: TurnId, record: Record, config: Config, now: float) -> State:
    chat = state.chats[turn.chat]
    if isinstance(record, Pushing | Commenting | AuthorTold):
        work = chat.repos.get(record.repo.lower() or chat.work.key)
        return _with_repo_record(state, chat, work, record, now) if work else state
    if isinstance(record, SubmoduleRead):
        return state.with_chat(replace(chat, has_read_submodule=True))
    if isinstance(record, PrOpened):
        return state.with_chat(arm_opened(state, chat, record.pr, now))
    if isinstance(record, IssueOpened | IssueLinked):
        return state.with_chat(with_issue_record(chat, record))
    run = chat.run
    if run is None or run.number != turn.number:
        return state
    if isinstance(record, IssueOpening):
        return state.with_chat(with_issue_record(chat, record))
    if isinstance(record, Proposing):
        return with_proposal(state, chat, run, record.schedule, config, now)
    if isinstance(record, CallRecord):
        return with_call_record(state, chat, record, config, now)
    return state.with_chat(_with_run_record(chat, run, record))


def _with_repo_record(state: State, chat: Chat, work: RepoWork, record: Record, now: float) -> State:
    match record:
        case Pushing():
            return state.with_chat(_with_push(state, chat, work, record, now))
        case Commenting() if record.digest not in work.comment_digests:
            digests = (*work.comment_digests, record.digest)
            state = state.with_chat(with_work_in(chat, work.key, comment_digests=digests[-_COMMENTS_KEPT:]))
            return _with_watchers_told(state, chat, work, record.digest)
        case AuthorTold() if record.pr not in work.authors_told:
            return state.with_chat(with_work_in(chat, work.key, authors_told=(*work.authors_told, record.pr)))
    return state


def _with_watchers_told(state: State, chat: Chat, work: RepoWork, digest: str) -> State:
    """A review that a person asked of one chat is feedback to the chat that watches the pull request.

    No loop can come of it: a turn that an event started passes nothing on.
    """
    if chat.run is None or any(message.cause for message in chat.run.messages):
        return state
    keys = [PrKey(work.key, one.pr) for one in work.to_review]
    for other in state.chats.values():
        for watch in filter(None, map(other.watch, keys)) if other.id != chat.id else ():
            told = replace(watch, peer_digests=remembered(watch.peer_digests, digest, limit=_COMMENTS_KEPT))
            state = state.with_chat(with_watch(state.chats[other.id], told))
    return state


def _with_push(state: State, chat: Chat, work: RepoWork, pushing: Pushing, now: float) -> Chat:
    # Two chats may push the same new branch at once. It belongs to the one that is recorded first.
    if write_set_of(state, chat, repo=work.key).refusal(pushing.branch):
        return chat
    before = work.pushes.get(pushing.branch)
    first_at, replaced_at = (before.first_at, before.time_of(pushing.replaced)) if before else (now, 0)
    push = Push(pushing.oid, pushing.replaced, now, first_at, replaced_at)
    return with_work_in(with_steerers_as_sponsors(chat), work.key, pushes=work.pushes | {pushing.branch: push})


def _with_token(chat: Chat, token_hash: str) -> Chat:
    if chat.run is None or chat.run.is_stopping:
        return chat
    return with_run(chat, stage=replace(chat.run.stage, token_hash=token_hash))


def _with_run_record(chat: Chat, run: Running, record: Record) -> Chat:
    match record:
        case TokenIssued():
            return _with_token(chat, record.token_hash)
        case Asking() if run.ask is None:
            return with_run(chat, ask=record.ask)
        case ConnectorCalled():
            return with_run(chat, connector_calls=run.connector_calls | {record.key: record.call})
        case AutoMergeStopping():
            return with_auto_merge_stop(chat, run, record.auto_merge, record.stage, record.repo)
        case Refused() if len(run.refusals) < _REFUSALS_KEPT:
            return with_run(chat, refusals=run.refusals | {record.key: record.refusal})
    return chat
