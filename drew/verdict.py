"""What a finished turn amounts to."""

from msgspec import Struct

from drew.chat import Retry, Run
from drew.stream import Summary
from drew.turn import Outcome
from drew.wording import refusals
from drew.wording import turns as wording


class Answered(Struct, frozen=True):
    markdown: str


class Failed(Struct, frozen=True):
    line: str


class Stopped(Struct, frozen=True):
    """The thread was told when the stop was accepted."""


class Again(Struct, frozen=True):
    reason: Retry


Verdict = Answered | Failed | Stopped | Again


def judge(run: Run, outcome: Outcome, summary: Summary, timeout_s: float) -> Verdict:
    result = summary.result
    # Neither the exit code nor the subtype tells success: API errors are "success", and SIGINT exits 0.
    if result and not result.is_error and (result.result or "").strip():
        return Answered(result.result or "")
    if run.stopping:
        return Stopped()
    if reason := _reason_to_retry(run, outcome, summary):
        return Again(reason)
    if outcome.ending == "timeout":
        return Failed(wording.timed_out(timeout_s))
    if result is None:
        return Failed(wording.no_result(outcome))
    if result.is_error and refusals.SPEND_CAP.reason in (result.result or ""):
        return Failed(wording.OUT_OF_BUDGET)
    if result.terminal_reason == "budget_exhausted":
        # When the final message itself crosses the budget, it is complete and paid for.
        return Answered(summary.closing_text) if summary.closing_text.strip() else Failed(wording.OUT_OF_BUDGET)
    return Failed(wording.failed(result) if result.is_error else wording.EMPTY)


def _reason_to_retry(run: Run, outcome: Outcome, summary: Summary) -> Retry:
    result = summary.result
    # Once the model has answered, the turn may have acted, and starting it afresh would act twice.
    if run.resume and not summary.model_answered:
        if outcome.ending == "no_checkout" or (outcome.ending == "exited" and result and not summary.session_opened):
            return "no_session"
        if result and (result.api_error_status == 400 or result.terminal_reason == "prompt_too_long"):
            return "session_rejected"
    lost_gateway = result and result.terminal_reason == "api_error" and result.api_error_status is None
    if run.adopted and run.retry != "engine_away" and (lost_gateway or outcome.ending == "clone_failed"):
        return "engine_away"
    return ""
