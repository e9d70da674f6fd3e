"""Reads a failure of the model API from Claude Code's result, which words it for a person at a terminal."""

import re

from drew.claude.api_errors import REFUSED_CODE, SESSION_ERRORS, SPEND_CAP_CODE, classify, split_retry_after
from drew.claude.stream import Result
from drew.model.turns.api_error import ModelError, ModelErrorCause

_PREFIX = re.compile(r"^(Failed to authenticate\. )?API Error: (Request rejected \(\d+\) · |\d{3} )?")
# This advice names the address of DREW's gateway inside the container.
_ADVICE = re.compile(r" This is a server-side issue.*", re.DOTALL)
_FAILED_COMPACTION = re.compile(r"compaction failed: .*?API Error: (?:Request rejected \()?(\d{3})\W+(.*)", re.DOTALL)
_SELECTED_MODEL = re.compile(r"selected model \((.+?)\)")
_BROKEN_STREAM = re.compile("connect|socket|timed out|stream|mid-response|stalled|stopped arriving", re.IGNORECASE)
_CAUSE_BY_TERMINAL_REASON: dict[str | None, ModelErrorCause] = {
    "prompt_too_long": "prompt_too_long",
    "blocking_limit": "prompt_too_long",
    "image_error": "bad_attachment",
}


def hit_spend_cap(result: Result) -> bool:
    """Whether the turn ended because the gateway refused a call over the chat's or the day's spend cap."""
    return result.is_error and result.api_error_code == SPEND_CAP_CODE


def model_error_in(result: Result | None) -> ModelError | None:
    """Returns None for a success, and for a turn that something else ended, such as a refusal by the gateway."""
    if result is None or not result.is_error:
        return None
    if result.api_error_code in (REFUSED_CODE, SPEND_CAP_CODE):
        return None
    text, retry_after_s = split_retry_after(_ADVICE.sub("", result.result or ""))
    message, status = _PREFIX.sub("", text), result.api_error_status or 0
    if result.stop_reason == "refusal":
        return ModelError("refusal")
    if result.api_error == "max_output_tokens":
        return ModelError("context_window" if "context window" in message else "output_limit")
    if compaction := _FAILED_COMPACTION.search(text):
        # A long session is not to blame for what kept it from being compacted.
        reason = classify(int(compaction[1]), compaction[2], retry_after_s=retry_after_s)
        if reason.cause not in SESSION_ERRORS:
            return reason
    error = classify(status, message, result.api_error_type or "", result.api_error_code or "", retry_after_s)
    if error.cause == "no_such_model" and not error.cloud:
        # Claude Code's advice is about its own flags.
        name = _SELECTED_MODEL.search(message)
        return ModelError(error.cause, status, name[1] if name else message)
    if error.cause != "invalid_request":
        return error
    if cause := _CAUSE_BY_TERMINAL_REASON.get(result.terminal_reason):
        return ModelError(cause, status, message)
    if status or result.api_error_type:
        return error
    if result.terminal_reason == "api_error" and _BROKEN_STREAM.search(message):
        return ModelError("broken_stream")
    return None
