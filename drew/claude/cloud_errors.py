"""What an error of Bedrock, Vertex, Foundry or their credential libraries means, and what of it may be shown."""

import re
from collections.abc import Iterable

from drew.claude.api_errors import classify
from drew.model.turns.api_error import ModelErrorCause
from drew.secret_shapes import REMOVED, without_secret_shapes

CLOCK_SKEW = re.compile(
    r"signature (expired|not yet current)|RequestTimeTooSkewed|reasonable timeframe|AADSTS700024", re.IGNORECASE
)
# A status does not tell these apart: Bedrock's 403 is an expired token or a missing right. The first match decides.
_CAUSE_BY_WORDS: dict[ModelErrorCause, str] = {
    "clock_skew": CLOCK_SKEW.pattern,
    "bad_credential": r"ExpiredToken|UnrecognizedClient|InvalidSignature|IncompleteSignature|UNAUTHENTICATED"
    r"|security token included|bearer token has expired|API key is valid|invalid API key|invalid subscription key",
    "billing": r"INVALID_PAYMENT_INSTRUMENT|BILLING_DISABLED|requires billing",
    "forbidden": r"use case details|not allowed to use publisher model|lacks the required data action"
    r"|principal does not have access|organization policy|unsupported countries",
    "no_such_model": r"on-demand throughput|not servable in region|DeploymentNotFound|unknown_model|end of its life",
    "rate_limit": r"ThrottlingException|ServiceQuotaExceeded|RESOURCE_EXHAUSTED|RateLimitReached",
    "overloaded": r"Model(Stream)?Error|ModelNotReady|ModelTimeout|InternalServerException|ServiceUnavailable",
}
_SHORTEST_PRIVATE = 6
_LONGEST_MESSAGE_CHARS = 4000
# AWS follows a wrong signature with the request as it read it, which holds the session token.
_ECHOED_REQUEST = re.compile(r"\s*The (Canonical String|String-to-Sign).*", re.DOTALL | re.IGNORECASE)
_CREDENTIAL = re.compile(
    r"(?:Credential|Signature|x-amz-security-token)[=:] ?[^\s,']{16,}|\b[0-9a-f]{64}\b|\b(?:ya29\.|eyJ)[\w.-]{16,}"
    # Random text, which a model's id, a link or a permission's name is not.
    r"|(?<![\w+/=~-])(?=[\w+/=~-]*[A-Z])(?=[\w+/=~-]*[a-z])(?=[\w+/=~-]*\d)[\w+/=~-]{32,}"
)
_IDENTIFIER = re.compile(
    r"arn:aws[\w-]*:[^\s\"'`,]*[^\s\"'`,.]|\b\d{12}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|(?<=projects/)[\w.:-]+|(?<=project[= ])\d{6,}|\b[\w.+-]+@[a-z][\w-]*(?:\.[\w-]+)+",
    re.IGNORECASE,
)


def cloud_cause(status: int, error_type: str, message: str) -> ModelErrorCause:
    for cause, words in _CAUSE_BY_WORDS.items():
        if re.search(words, f"{error_type} {message[:_LONGEST_MESSAGE_CHARS]}", re.IGNORECASE):
            return cause
    cause = classify(status, message, error_type).cause
    return "bad_credential" if cause == "bad_key" else cause


def fit_to_show(message: str, private: Iterable[str]) -> str:
    """Without credentials, and without what names the company's account. The result reaches a turn and a thread."""
    for value in sorted(private, key=len, reverse=True):
        if len(value) >= _SHORTEST_PRIVATE:
            message = message.replace(value, "[removed]")
    message = _ECHOED_REQUEST.sub("", message[:_LONGEST_MESSAGE_CHARS])
    return without_secret_shapes(_CREDENTIAL.sub(REMOVED, _IDENTIFIER.sub("[removed]", message)))
