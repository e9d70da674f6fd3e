"""What a finished turn amounts to."""

import re

from msgspec import Struct

from drew.chat import Retry, Run
from drew.stream import Result, Summary
from drew.turn import Outcome
from drew.wording import refusals
from drew.wording import turns as wording

_BROKEN_CONNECTION = re.compile("connect|socket|timed out|stream", re.IGNORECASE)


class Answered(Struct, frozen=True):
    markdown: str


class Failed(Struct, frozen=True):
    line: str


class Stopped(Struct, frozen=True):
    """The thread was told when the stop was accepted."""


class Again(Struct, frozen=True):
    reason: Retry


class Later(Struct, frozen=True):
    """An outage ended it. `line` is what to say if it is given up."""

    cause: str
    line: str


Verdict = Answered | Failed | Stopped | Again | Later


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
    if cause := _outage(outcome, result):
        return Later(cause, wording.failed(result) if result else wording.no_result(outcome))
    if result is None:
        return Failed(wording.no_result(outcome))
    if result.is_error and refusals.SPEND_CAP.reason in (result.result or ""):
        return Failed(wording.OUT_OF_BUDGET)
    if result.terminal_reason == "budget_exhausted":
        # When the final message itself crosses the budget, it is complete and paid for.
        return Answered(summary.closing_text) if summary.closing_text.strip() else Failed(wording.OUT_OF_BUDGET)
    return Failed(wording.failed(result) if result.is_error else wording.EMPTY)


def _outage(outcome: Outcome, result: Result | None) -> str:
    status = (result and result.is_error and result.api_error_status) or 0
    if status == 429 or status >= 500:
        return wording.model_outage(status)
    return wording.REPOSITORY_OUTAGE if outcome.ending == "unreachable" else ""


def _reason_to_retry(run: Run, outcome: Outcome, summary: Summary) -> Retry:
    result = summary.result
    # Once the model has answered, the turn may have acted, and starting it afresh would act twice.
    if run.resume and not summary.model_answered:
        if outcome.ending == "no_checkout" or (outcome.ending == "exited" and result and not summary.session_opened):
            return "no_session"
        if result and (result.api_error_status == 400 or result.terminal_reason == "prompt_too_long"):
            return "session_rejected"
    no_status = result and result.terminal_reason == "api_error" and result.api_error_status is None
    lost_gateway = result and no_status and _BROKEN_CONNECTION.search(result.result or "")
    if (
        run.adopted
        and run.retry != "engine_away"
        and (lost_gateway or outcome.ending in ("clone_failed", "unreachable"))
    ):
        return "engine_away"
    return ""
