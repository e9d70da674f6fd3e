"""Why a call to the model API failed. The turn, the router, the start check and the doctor all decide by this."""

import re
from typing import get_args

from drew.model.turns.api_error import ModelError, ModelErrorCause

# The same call may work later.
TRANSIENT: tuple[ModelErrorCause, ...] = ("rate_limit", "overloaded", "unreachable", "broken_stream")
# The conversation may be what the API objects to, so the same message may work in a new session.
SESSION_ERRORS: tuple[ModelErrorCause, ...] = ("too_large", "prompt_too_long", "bad_attachment", "invalid_request")
# Only a change to the config or the key helps.
CONFIG_ERRORS: tuple[ModelErrorCause, ...] = (
    "bad_key",
    "no_credential",
    "bad_credential",
    "organisation_disabled",
    "forbidden",
    "no_such_model",
)
# Other calls would fail too, whatever they ask.
OUTAGES: tuple[ModelErrorCause, ...] = (
    *TRANSIENT,
    *("bad_key", "no_credential", "bad_credential", "clock_skew", "not_the_api"),
    *("organisation_disabled", "no_credit", "billing", "spend_limit"),
)

# DREW's own values for `error.details.error_code`, which Claude Code passes on to its result.
UNREACHABLE_CODE = "drew_unreachable"
NOT_THE_API_CODE = "drew_not_the_api"
# The gateway refused the call itself: because a spend cap is used up, or by any other rule.
SPEND_CAP_CODE = "drew_spend_cap"
REFUSED_CODE = "drew_refused"
_CLOUD_CODE = re.compile(r"drew_(bedrock|vertex|foundry)_(\w+)")
_CAUSES: dict[str, ModelErrorCause] = {cause: cause for cause in get_args(ModelErrorCause)}

# The API sends these with the status of a bad request or a rate limit, so only its message tells them apart.
# The patterns also cover the messages of common LLM gateways.
_CAUSE_BY_WORDS: dict[ModelErrorCause, str] = {
    "spend_limit": r"spend(ing)?.limit.reached|(reached|exceeded|hit) (\w+ ){0,4}(usage|spend|spending) (limit|cap)"
    r"|hit your (session|weekly|monthly) limit|budget.(has been )?exceeded|exceeded.?budget",
    "no_credit": r"credit balance|insufficient.(credit|quota|balance)",
    "organisation_disabled": r"organi[sz]ation (has been|is) (disabled|suspended)|disabled organi[sz]ation",
    "forbidden": r"not allowed to access model|model.access.denied",
    "no_such_model": r"invalid model( name| id|:)|model identifier is invalid|model.not.found|unknown model",
    "unsupported_feature": r"(context_management|output_config|tools\.\d)\S*: extra inputs|invalid beta flag"
    r"|for the .anthropic-beta. header",
    "refusal": r"blocked by content filter",
}
_CAUSE_BY_STATUS: dict[int, ModelErrorCause] = {
    401: "bad_key",
    402: "billing",
    403: "forbidden",
    404: "no_such_model",
    408: "broken_stream",
    410: "no_such_model",
    413: "too_large",
    429: "rate_limit",
}
# An error in the middle of a stream has a type and no status.
_STATUS_BY_TYPE = {
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "api_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}
_RETRY_AFTER_NOTE = re.compile(r" \(retry after (\d{1,9}) s\)")


def classify(status: int, message: str, error_type: str = "", code: str = "", retry_after_s: float = 0) -> ModelError:
    """Takes the parts of an error response. `status` is 0 for an error event in a stream."""
    status = status or _STATUS_BY_TYPE.get(error_type, 0)
    if (found := _CLOUD_CODE.fullmatch(code)) and found[2] in _CAUSES:
        return ModelError(_CAUSES[found[2]], status, message, retry_after_s, cloud=found[1])
    return ModelError(_cause(status, message, error_type, code), status, message, retry_after_s)


def cloud_code(cloud: str, cause: ModelErrorCause) -> str:
    return f"drew_{cloud}_{cause}"


def _cause(status: int, message: str, error_type: str, code: str) -> ModelErrorCause:
    if code == UNREACHABLE_CODE:
        return "unreachable"
    if code == NOT_THE_API_CODE:
        return "not_the_api"
    for cause, words in _CAUSE_BY_WORDS.items():
        if re.search(words, f"{error_type} {code} {message[:2000]}", re.IGNORECASE):
            return cause
    if error_type == "billing_error":
        return "billing"
    if status >= 500:
        return "overloaded"
    return _CAUSE_BY_STATUS.get(status, "invalid_request")


def with_retry_after(message: str, seconds: float) -> str:
    """Claude Code's result has an error's message and not its headers, so the gateway puts the wait there."""
    return f"{message} (retry after {round(seconds)} s)"


def split_retry_after(message: str) -> tuple[str, float]:
    note = _RETRY_AFTER_NOTE.search(message)
    return _RETRY_AFTER_NOTE.sub("", message), int(note[1]) if note else 0
