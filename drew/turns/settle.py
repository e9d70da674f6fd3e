"""The one transaction that ends a turn: its cost, its session, and what the chat is told."""

from msgspec.structs import replace

from drew.claude.result_errors import model_error_in
from drew.claude.summary import Summary
from drew.config.schema import Config
from drew.host.paths import turn_in_chat
from drew.model.activity import BackingOff, Idle, Running, Waiting
from drew.model.chat import Chat, RepoWork, with_outbox, with_run, with_session, with_workspace
from drew.model.front_ends.origin import Terminal
from drew.model.message import OPERATOR
from drew.model.outbox import addressed, posts_added, queue_post, with_post_changed
from drew.model.posts.chats import CapReached
from drew.model.posts.post import Content
from drew.model.posts.turns import (
    Answer,
    File,
    FilesNotSent,
    NoResult,
    OutOfBudget,
    ServiceFailed,
    SessionReplaced,
    SetupFailed,
    StepsVetoed,
    TurnFailed,
    WillRetry,
)
from drew.model.prs.watch import Push
from drew.model.state import State
from drew.model.turns.api_error import ModelError
from drew.model.turns.turn import Outcome, ResultName, TurnId, TurnRecord
from drew.model.turns.veto import vetoed_steps
from drew.permissions.budgets.spend import turn_cost, with_cost_charged, with_day_spend
from drew.prs.auto_merge import told_of_unconfirmed_stops
from drew.prs.watch_turns import after_turn
from drew.turns.claiming import LONGEST_PAUSE_S, claim
from drew.turns.fallback import told_of_fallback
from drew.turns.non_writers import with_exchange
from drew.turns.questions import can_open, opened, post_for, question_of
from drew.turns.result import Again, Answered, Failed, Later, Stopped, TurnResult, result_of
from drew.turns.start_failures import with_start_noted
from drew.turns.steering import with_taken_joined
from drew.wording.turns import failures as wording
from drew.wording.turns.questions import as_markdown

_UNHEARD_KEPT = 10
# The sandbox reports them, so their number is not to be trusted.
_MOST_SERVICE_LINES = 8
_SHORTEST_PAUSE_S = 30
_LONGEST_BACKOFF_S = 600
LONGEST_OUTAGE_S = 6 * 3600


def settle(state: State, chat_id: str, outcome: Outcome, summary: Summary, config: Config, now: float) -> State:
    chat = _with_messages_taken(state.chats[chat_id], outcome, summary, config, now)
    run = chat.run
    assert run
    result = _result(chat, run, outcome, summary, config, now)
    state = with_start_noted(state, chat, run, outcome, summary, now)
    cost = turn_cost(summary, run.usage.values(), config.model.prices)
    chat = replace(
        with_cost_charged(_with_session_after(chat, run, summary, result), cost), activity=Idle(), updated_at=now
    )
    if run.workspace_use != "copy" and (outcome.overflow or summary.model_answered):
        chat = with_workspace(chat, overflowed=outcome.overflow is not None)
    chat = told_of_unconfirmed_stops(chat, run)
    chat = told_of_fallback(chat, run, config)
    if not isinstance(result, Again | Later):
        chat = after_turn(chat, run, isinstance(result, Answered), now)
    untold = chat
    if not run.is_withdrawn:
        chat = _with_answer_posts(chat, run, _to_post(chat, run, result, outcome, summary))
        chat = _with_question(chat, run, result, now)
    if chat.budget.is_used_up and not isinstance(result, Again):
        chat = _told_of_cap(chat, run, result, config)
    chat = addressed(untold, chat, run.messages, is_final=not isinstance(result, Again | Later))
    return with_day_spend(
        state.with_chat(_with_next_activity(chat, run, result, now)), cost.usd - run.in_day_spend_usd, now
    )


def abandon(state: State, turn: TurnId, cause: str, config: Config, now: float) -> State:
    """Ends a run that cannot be settled. It uses nothing but the ledger, so whatever broke cannot break this too."""
    chat = state.chats[turn.chat]
    run = chat.run
    if run is None or run.number != turn.number:
        return state
    cost = turn_cost(Summary(), run.usage.values(), config.model.prices)
    chat = replace(with_cost_charged(chat, cost), activity=Idle(), updated_at=now)
    chat = told_of_unconfirmed_stops(chat, run)
    if not run.is_stopping:
        told = _with_answer_posts(chat, run, [TurnFailed(NoResult("given_up", detail=cause))])
        chat = addressed(chat, told, run.messages, is_final=True)
    return with_day_spend(state.with_chat(after_turn(chat, run, False, now)), cost.usd - run.in_day_spend_usd, now)


def record_of(chat: Chat, outcome: Outcome, summary: Summary, config: Config, now: float) -> TurnRecord:
    """What the turn's folder keeps of the run that is about to be settled."""
    chat = _with_messages_taken(chat, outcome, summary, config, now)
    run = chat.run
    assert run
    name, reply = _as_recorded(_result(chat, run, outcome, summary, config, now))
    cost = turn_cost(summary, run.usage.values(), config.model.prices)
    return TurnRecord(
        number=run.number,
        messages=run.messages,
        capability=run.capability,
        session_id=run.session_id,
        resumed=run.resume,
        started_at=run.claimed_at,
        ended_at=now,
        result=name,
        reply=_with_ask(reply, run) if name == "answered" else reply,
        ask=run.ask if name == "answered" and not run.is_stopping else None,
        cost_usd=cost.usd,
        cost_estimated=cost.estimated,
        model_calls=tuple(run.usage.values()),
        connector_calls=tuple(run.connector_calls.values()),
        pushes={work.key: pushes for work in chat.repos.values() if (pushes := _pushed_by(run, work))},
        refusals=tuple(run.refusals.values()),
        outcome=outcome,
    )


def _with_messages_taken(chat: Chat, outcome: Outcome, summary: Summary, config: Config, now: float) -> Chat:
    """A stop leaves the turn's corrections pending, unless it came too late to prevent their answer."""
    run = chat.run
    assert run
    if run.is_withdrawn:
        return chat
    if run.is_stopping and not isinstance(_result(chat, run, outcome, summary, config, now), Answered):
        return chat
    return with_taken_joined(chat, summary.taken)


def _pushed_by(run: Running, work: RepoWork) -> dict[str, Push]:
    return {branch: push for branch, push in work.pushes.items() if push.at >= run.claimed_at}


def _result(chat: Chat, run: Running, outcome: Outcome, summary: Summary, config: Config, now: float) -> TurnResult:
    result = result_of(run, outcome, summary, config.timeout_s(run.capability), chat.session.interrupted)
    return Failed(result.outage) if isinstance(result, Later) and not _may_wait(run, now) else result


def _may_wait(run: Running, now: float) -> bool:
    # An operator is at a terminal, and would rather know.
    if any(message.author == OPERATOR and not message.routine for message in run.messages):
        return False
    return run.outage_since is None or now - run.outage_since < LONGEST_OUTAGE_S


def _with_next_activity(chat: Chat, run: Running, result: TurnResult, now: float) -> Chat:
    if isinstance(result, Again):
        again = claim(chat, run.messages, run.capability, now, result.reason)
        # The chat may have been asked since to review a fork. What was fit to enter the old checkout then waits.
        is_elsewhere = again.run is not None and again.run.visit != run.visit
        steering = replace(run.steering, steers=(), fitting=()) if is_elsewhere else run.steering
        return with_run(again, outage_since=run.outage_since, steering=steering)
    if isinstance(result, Later):
        return replace(chat, activity=_backing_off(run, result, now))
    if chat.budget.is_used_up and chat.pending:
        # The line about the cap has told them why they wait.
        return replace(chat, activity=Waiting("cap"))
    return chat


def _backing_off(run: Running, result: Later, now: float) -> BackingOff:
    since = now if run.outage_since is None else run.outage_since
    backoff_s = min(max(now - since, _SHORTEST_PAUSE_S), _LONGEST_BACKOFF_S)
    asked_for_s = result.outage.retry_after_s if isinstance(result.outage, ModelError) else 0
    pause_s = min(max(backoff_s, asked_for_s), LONGEST_PAUSE_S)
    return BackingOff(messages=run.messages, since=since, retry_at=now + pause_s)


def _to_post(chat: Chat, run: Running, result: TurnResult, outcome: Outcome, summary: Summary) -> list[Content]:
    is_local = _is_local(chat, run)
    posts: list[Content] = []
    if run.retry == "session_rejected" and summary.model_answered and run.workspace_use != "copy":
        posts.append(SessionReplaced())
    # A stop takes the turn's grant away, which fails whatever it was preparing.
    if isinstance(result, Stopped):
        return posts
    if outcome.setup_error:
        posts.append(SetupFailed(outcome.setup_error))
    # A turn that is tried again starts its services again.
    if not isinstance(result, Later):
        posts += map(ServiceFailed, outcome.service_faults[:_MOST_SERVICE_LINES])
    if isinstance(result, Later) and run.outage_since is None:
        posts.append(WillRetry(result.outage))
    if not is_local:
        posts += _answer_or_failure(chat, run, result)
    if (vetoes := vetoed_steps(outcome.vetoes)) and not run.is_stopping:
        posts.append(StepsVetoed(vetoes))
    if not is_local:
        posts += [File(str(turn_in_chat(run.number).files / name)) for name in outcome.files]
    if outcome.files_left_out:
        posts.append(FilesNotSent(outcome.files_left_out))
    return posts


def _answer_or_failure(chat: Chat, run: Running, result: TurnResult) -> list[Content]:
    if isinstance(result, Answered):
        return [Answer(run.number, result.markdown, chat.people)] if result.markdown else []
    if not isinstance(result, Failed):
        return []
    partial: list[Content] = (
        [Answer(run.number, result.partial_markdown, chat.people)] if result.partial_markdown else []
    )
    # A chat at its cap gets the line about the cap instead.
    if chat.budget.is_used_up and isinstance(result.failure, OutOfBudget):
        return partial
    return [*partial, TurnFailed(result.failure)]


def _with_answer_posts(before: Chat, run: Running, contents: list[Content]) -> Chat:
    """Each post names the messages that it answers, so that it can be dropped if they are deleted."""
    after = before
    for content in contents:
        after = queue_post(after, content)
    questions = tuple(message.ref for message in run.messages if message.ref)
    # The operator's message cannot be deleted, so an answer that it shares is posted whatever becomes of the others.
    field = "ends" if any(one.author == OPERATOR and not one.ref for one in run.messages) else "answers"
    answers = tuple(replace(post, **{field: questions}) for post in posts_added(before, after))
    return with_outbox(after, posts=before.outbox.posts + answers)


def _told_of_cap(chat: Chat, run: Running, result: TurnResult, config: Config) -> Chat:
    """If the cap ended the turn, this line is all that its messages get."""
    chat = queue_post(chat, CapReached(chat.requester, chat.budget, config.chat_spend_step_usd, chat.routine))
    if run.is_withdrawn or not (isinstance(result, Failed) and isinstance(result.failure, OutOfBudget)):
        return chat
    return with_post_changed(chat, chat.outbox.posts[-1].id, ends=tuple(one.ref for one in run.messages if one.ref))


def _with_question(chat: Chat, run: Running, result: TurnResult, now: float) -> Chat:
    question = question_of(chat, run, result.markdown, now) if isinstance(result, Answered) else None
    if question is None:
        return chat
    is_open = can_open(chat, question)
    if run.ask and not _is_local(chat, run):
        post = post_for(question)
        chat = _with_answer_posts(chat, run, [post if is_open else replace(post, ask=None)])
    return opened(chat, question) if is_open else chat


def _is_local(chat: Chat, run: Running) -> bool:
    """A terminal reads the answer, the failure and the files from the turn's folder."""
    return isinstance(chat.origin, Terminal) and not any(message.reply_to for message in run.messages)


def _with_session_after(chat: Chat, run: Running, summary: Summary, result: TurnResult) -> Chat:
    """A new session replaces an old one only when the model has answered in it."""
    if run.workspace_use == "copy":
        has_reply = isinstance(result, Answered | Failed) and not run.is_withdrawn
        return with_exchange(chat, run, _with_ask(_as_recorded(result)[1], run)) if has_reply else chat
    # Only now is it certain that the runner has replaced the workspace.
    if run.workspace_use == "afresh" and (summary.session_opened or summary.model_answered):
        chat = replace(chat, used_by_non_writer=False)
    if summary.model_answered or (summary.session_opened and (run.resume or not chat.session.exists)):
        error = model_error_in(summary.result)
        was_refused = error is not None and error.cause == "refusal"
        return with_session(
            with_workspace(chat, saved_work="", evicted=False),
            id=run.session_id,
            exists=True,
            interrupted=(summary.model_answered or was_refused) and not isinstance(result, Answered),
            heard_up_to=run.heard_up_to or chat.session.heard_up_to,
            unheard=(),
            exchanges=(),
        )
    if isinstance(result, Failed):
        from_people = (message for message in run.messages if not message.cause)
        return with_session(chat, unheard=(*chat.session.unheard, *from_people)[-_UNHEARD_KEPT:])
    return chat


def _with_ask(reply: str, run: Running) -> str:
    return f"{reply}\n\n{as_markdown(run.ask)}".lstrip("\n") if run.ask and not run.is_stopping else reply


def _as_recorded(result: TurnResult) -> tuple[ResultName, str]:
    match result:
        case Answered():
            return "answered", result.markdown
        case Failed():
            return "failed", f"{result.partial_markdown}\n\n{wording.failure_words(result.failure)}".lstrip("\n")
        case Stopped():
            return "stopped", wording.STOPPED
        case Again() | Later():
            return "retried", wording.RETRIED
