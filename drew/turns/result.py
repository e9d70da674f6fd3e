"""What a finished turn amounts to."""

from msgspec import Struct

from drew.claude.answer import Passage, answer_so_far, whole_answer
from drew.claude.api_errors import SESSION_ERRORS, TRANSIENT, classify
from drew.claude.result_errors import hit_spend_cap, model_error_in
from drew.claude.stream import Result
from drew.claude.summary import Summary
from drew.model.activity import RetryReason, Running
from drew.model.posts.turns import (
    EmptyAnswer,
    EndedByHook,
    ErrorText,
    Failure,
    NoResult,
    OutOfBudget,
    OutOfSteps,
    TimedOut,
)
from drew.model.turns.api_error import ModelError
from drew.model.turns.turn import Outcome
from drew.model.turns.veto import fatal_veto
from drew.wording.agent import refusals


class Answered(Struct, frozen=True):
    markdown: str


class Failed(Struct, frozen=True):
    failure: Failure
    # As much of the answer as the agent had written. It is posted before the failure.
    partial_markdown: str = ""


class Stopped(Struct, frozen=True):
    """The thread was told when the stop was accepted."""


class Again(Struct, frozen=True):
    """It is started again at once."""

    reason: RetryReason


class Later(Struct, frozen=True):
    """An outage ended it. It is started again after a pause."""

    outage: ModelError | NoResult


TurnResult = Answered | Failed | Stopped | Again | Later


def result_of(
    run: Running, outcome: Outcome, summary: Summary, timeout_s: float, follows_failure: bool = False
) -> TurnResult:
    """`follows_failure` says that the session's last turn ended without an answer too."""
    if veto := fatal_veto(outcome.vetoes):
        return Stopped() if run.is_stopping else Failed(EndedByHook(veto), whole_answer(summary.passages))
    result = summary.result
    if outcome.overflow and not run.is_stopping:
        finished = _answer(summary, result) if result and not result.is_error else ""
        return Failed(outcome.overflow, finished or answer_so_far(summary.passages))
    # Neither the exit code nor the subtype tells success: API errors are "success", and SIGINT exits 0.
    if result and not result.is_error and (answer := _answer(summary, result)):
        return Answered(answer)
    if run.is_stopping:
        return Stopped()
    if run.ask and result and not result.is_error:
        # The question may be all that the agent had to say.
        return Answered(whole_answer(summary.passages))
    error = model_error_in(result)
    if reason := _reason_to_retry(run, outcome, summary, error, follows_failure):
        return Again(reason)
    if outcome.ending == "stopped":
        cause = "something other than DREW stopped it, as a restart of Docker does"
        return Failed(NoResult("lost", detail=cause), answer_so_far(summary.passages))
    if outcome.ending == "timeout":
        return _timed_out(summary, timeout_s)
    if error and error.cause in TRANSIENT:
        return Later(error)
    if outcome.ending == "unreachable":
        return Later(_no_result(outcome))
    so_far = answer_so_far(summary.passages)
    if result is None:
        return Failed(_no_result(outcome), so_far)
    if _refused_for_spend(run, result):
        return Failed(OutOfBudget(), so_far)
    if result.terminal_reason == "budget_exhausted":
        return _out_of_budget(summary, result)
    return Failed(failure_in(result) if result.is_error else EmptyAnswer(), so_far)


def failure_in(result: Result) -> Failure:
    if error := model_error_in(result):
        return error
    if result.terminal_reason == "max_turns":
        return OutOfSteps()
    return ErrorText(result.result or "; ".join(result.errors) or result.subtype)


def _no_result(outcome: Outcome) -> NoResult:
    return NoResult(outcome.ending, outcome.exit_code, outcome.detail)


def _answer(summary: Summary, result: Result) -> str:
    last_message = (result.result or "").strip()
    if summary.closing_text.strip():
        return whole_answer(summary.passages)
    if last_message:
        # The transcript lacks the event of the last message, which the result repeats.
        return whole_answer((*summary.passages, Passage(last_message, "open")))
    # The agent had nothing to add to what it wrote before. If a hook ended the turn, the agent was not done.
    return whole_answer(summary.passages) if result.terminal_reason == "completed" else ""


def _refused_for_spend(run: Running, result: Result) -> bool:
    # When the refused call is a compaction, the result has no error code, and only the gateway's record tells.
    was_refused = any(refusal.rule == refusals.SPEND_CAP.rule for refusal in run.refusals.values())
    return hit_spend_cap(result) or (result.is_error and was_refused)


def _timed_out(summary: Summary, timeout_s: float) -> TurnResult:
    """Claude Code retries for minutes, so an outage can use up the turn's time."""
    if summary.retrying_status is not None:
        error = classify(summary.retrying_status, "") if summary.retrying_status else ModelError("broken_stream")
        if error.cause in TRANSIENT:
            return Later(error)
    if summary.session_opened and not summary.model_answered:
        return Failed(TimedOut(timeout_s, model_was_silent=True))
    return Failed(TimedOut(timeout_s), answer_so_far(summary.passages))


def _out_of_budget(summary: Summary, result: Result) -> TurnResult:
    if not summary.closing_text.strip():
        return Failed(OutOfBudget(), answer_so_far(summary.passages))
    # When the final message itself crosses the budget, it is paid for, and complete unless a limit cut it.
    answer = whole_answer(summary.passages)
    return Failed(OutOfBudget(), answer) if result.stop_reason == "max_tokens" else Answered(answer)


def _reason_to_retry(
    run: Running, outcome: Outcome, summary: Summary, error: ModelError | None, follows_failure: bool
) -> RetryReason | None:
    # Once the agent has used a tool it may have changed something, and starting afresh would do that twice.
    if run.resume and not summary.used_tools:
        not_opened = outcome.ending == "exited" and summary.result and not summary.session_opened
        if outcome.ending == "no_checkout" or not_opened:
            return "no_session"
        if error and _may_be_the_session(error, summary, follows_failure):
            return "session_rejected"
    lost_gateway = error is not None and error.cause == "broken_stream"
    if (
        run.adopted
        and run.retry != "engine_away"
        and (lost_gateway or outcome.ending in ("clone_failed", "unreachable"))
    ):
        return "engine_away"
    return None


def _may_be_the_session(error: ModelError, summary: Summary, follows_failure: bool) -> bool:
    if error.cause in ("refusal", "context_window"):
        # Once, it may be this message. Twice in a row, it is likely to be something earlier in the session.
        return follows_failure
    return error.cause in SESSION_ERRORS and not summary.model_answered
