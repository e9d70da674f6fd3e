"""The one transaction that ends a turn: its cost, its session, and what the thread is told."""

from typing import Literal

from msgspec.structs import replace

from drew.chat import OPERATOR, Chat, Outage, Run, say
from drew.config import Config
from drew.mrkdwn import render
from drew.paths import turn_in_chat
from drew.schedule import LONGEST_PAUSE_S, claim
from drew.slack_text import to_plain
from drew.spend import turn_cost, with_day_spend
from drew.state import State
from drew.stream import Summary
from drew.turn import Outcome, TurnRecord
from drew.verdict import Again, Answered, Failed, Later, Stopped, Verdict, judge
from drew.watch_turns import after_turn
from drew.wording import turns as wording
from drew.wording.chats import capped
from drew.wording.files import WHOLE_ANSWER, not_sent

_MOST_POSTS = 5
_UNHEARD_KEPT = 10
_SHORTEST_PAUSE_S = 30
_LONGEST_OUTAGE_S = 6 * 3600


def settle(
    state: State, chat_id: str, outcome: Outcome, summary: Summary, config: Config, now: float
) -> tuple[State, TurnRecord]:
    chat = state.chats[chat_id]
    run = chat.run
    assert run is not None
    verdict = judge(run, outcome, summary, config.timeout_s(run.capability))
    if isinstance(verdict, Later) and not _may_wait(chat, run, now):
        verdict = Failed(verdict.line)
    cost = turn_cost(summary, run.usage.values(), config.model.prices)
    chat = replace(
        _with_session(chat, run, summary, verdict),
        run=None,
        spend_usd=round(chat.spend_usd + cost.usd, 6),
        spend_estimated=chat.spend_estimated or cost.estimated,
        updated_at=now,
    )
    if not isinstance(verdict, Again | Later):
        chat = after_turn(replace(chat, outage=None), run, isinstance(verdict, Answered), now)
    told = _tell(chat, run, verdict, outcome, summary)
    # Judged on the posts, in which a mention that is only in code, or that was defused, does not count.
    asks = any(f"<@{chat.requester}>" in post.text for post in told.posts[len(chat.posts) :])
    chat = replace(told, needs_person=True) if asks and isinstance(verdict, Answered) and not chat.pending else told
    if chat.is_capped and not isinstance(verdict, Again):
        chat = say(chat, capped(chat, config.chat_spend_step_usd))
    if chat.is_capped and chat.pending:
        # The line about the cap has told them why they wait.
        chat = replace(chat, waiting_for="cap")
    if isinstance(verdict, Again):
        chat = claim(chat, run.messages, run.capability, now, verdict.reason)
    if isinstance(verdict, Later):
        chat = _put_off(chat, run, now)
    name, reply = _as_recorded(verdict)
    record = TurnRecord(
        number=run.number,
        messages=run.messages,
        capability=run.capability,
        session_id=run.session_id,
        resumed=run.resume,
        started_at=run.claimed_at,
        ended_at=now,
        verdict=name,
        reply=reply,
        cost_usd=cost.usd,
        cost_estimated=cost.estimated,
        refusals=tuple(run.refusals.values()),
        outcome=outcome,
    )
    return with_day_spend(state.with_chat(chat), cost.usd, now), record


def _may_wait(chat: Chat, run: Run, now: float) -> bool:
    """An operator is at a terminal, and would rather know."""
    at_terminal = any(message.author == OPERATOR for message in run.messages)
    return not at_terminal and (chat.outage is None or now - chat.outage.since < _LONGEST_OUTAGE_S)


def _put_off(chat: Chat, run: Run, now: float) -> Chat:
    since = chat.outage.since if chat.outage else now
    pause_s = min(max(now - since, _SHORTEST_PAUSE_S), LONGEST_PAUSE_S)
    return replace(chat, pending=run.messages + chat.pending, outage=Outage(since, now + pause_s), waiting_for="outage")


def _tell(chat: Chat, run: Run, verdict: Verdict, outcome: Outcome, summary: Summary) -> Chat:
    """A local chat's answer, failure and files are in its turn's folder, and need no post."""
    folder = turn_in_chat(run.number)
    if run.retry == "session_rejected" and summary.model_answered:
        chat = say(chat, wording.NEW_SESSION)
    if outcome.setup_error:
        chat = say(chat, wording.setup_failed(outcome.setup_error))
    match verdict:
        case Answered() if chat.binding:
            parts = render(verdict.markdown, chat.people) or [wording.EMPTY]
            is_long = len(parts) > _MOST_POSTS
            chat = (
                say(say(chat, parts[0]), WHOLE_ANSWER, file=str(folder.long_answer)) if is_long else say(chat, *parts)
            )
        case Failed() if chat.binding and not (chat.is_capped and verdict.line == wording.OUT_OF_BUDGET):
            chat = say(chat, verdict.line)
        case Later() if chat.outage is None:
            chat = say(chat, wording.will_retry(verdict.cause))
    for name in outcome.files if chat.binding and not run.stopping else ():
        chat = say(chat, "", file=str(folder.files / name))
    return say(chat, not_sent(outcome.files_left_out)) if outcome.files_left_out else chat


def _with_session(chat: Chat, run: Run, summary: Summary, verdict: Verdict) -> Chat:
    """A new session replaces an old one only when the model has answered in it."""
    if summary.model_answered or (summary.session_opened and (run.resume or not chat.has_session)):
        return replace(
            chat,
            session_id=run.session_id,
            has_session=True,
            interrupted=summary.model_answered and not isinstance(verdict, Answered),
            context_ts=run.context_ts or chat.context_ts,
            unheard=(),
            saved_work="",
        )
    if isinstance(verdict, Failed):
        return replace(chat, unheard=(*chat.unheard, *(m for m in run.messages if not m.cause))[-_UNHEARD_KEPT:])
    return chat


def _as_recorded(verdict: Verdict) -> tuple[Literal["answered", "failed", "stopped", "retried"], str]:
    match verdict:
        case Answered():
            return "answered", verdict.markdown
        case Failed():
            return "failed", to_plain(verdict.line)
        case Stopped():
            return "stopped", wording.STOPPED
        case Again() | Later():
            return "retried", wording.RETRIED
