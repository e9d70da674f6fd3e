"""Why a call to the model API failed."""

from typing import Literal

from msgspec import Struct

ModelErrorCause = Literal[
    "bad_key",
    "no_credential",
    "bad_credential",
    "clock_skew",
    "organisation_disabled",
    "no_credit",
    "billing",
    "spend_limit",
    "forbidden",
    "no_such_model",
    "not_the_api",
    "unsupported_feature",
    "rate_limit",
    "overloaded",
    "unreachable",
    "broken_stream",
    "too_large",
    "prompt_too_long",
    "bad_attachment",
    "refusal",
    "context_window",
    "output_limit",
    "invalid_request",
]


class ModelError(Struct, frozen=True, tag=True):
    cause: ModelErrorCause
    status: int = 0
    message: str = ""
    retry_after_s: float = 0
    # "bedrock", "vertex" or "foundry", where the fix is not Anthropic's.
    cloud: str = ""
