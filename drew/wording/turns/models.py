"""What went wrong with the model API, and who can do what about it. Plain text: the caller escapes it for Slack."""

from collections.abc import Mapping

from msgspec import Struct

from drew.model.turns.api_error import ModelError, ModelErrorCause
from drew.text import one_line
from drew.wording.restart import NEEDS_RESTART


class _InConfig(Struct, frozen=True):
    """A fix that may be a change to the config, and so is followed by the advice to restart."""

    words: str


# `{message}` ends a sentence: with the API's own words after a colon, or with a full stop.
_CAUSES: dict[ModelErrorCause, str] = {
    "bad_key": "The model API rejected DREW's key.",
    "no_credential": "DREW could not get a credential for the model API{message}",
    "bad_credential": "The model API rejected DREW's credential{message}",
    "clock_skew": "The clock of the machine that DREW runs on is wrong, so its credential is refused{message}",
    "organisation_disabled": "The Anthropic organization that DREW's key belongs to is disabled.",
    "no_credit": "The Anthropic account is out of credit.",
    "billing": "The model API reports a billing problem{message}",
    "spend_limit": "The model API's spend limit is reached{message}",
    "forbidden": "The model API denied the request{message}",
    "no_such_model": "The model does not exist, is retired, or is not available to DREW's key{message}",
    "not_the_api": "Something other than the model API answered{message}",
    "unsupported_feature": "The model API lacks a feature that Claude Code uses{message}",
    "rate_limit": "The model API is rate-limiting DREW (429).",
    "overloaded": "The model API is overloaded or down ({status}).",
    "broken_stream": "The connection to the model API broke off or stalled.",
    "too_large": "The conversation is too large for the model API to accept (413).",
    "prompt_too_long": "This is more than the model can read at once.",
    "bad_attachment": "The model API could not take an image or a PDF in the conversation{message}",
    "refusal": "The model refused to answer, on grounds of its usage policy.",
    "context_window": "The model's context window filled up before the answer ended.",
    "output_limit": "The answer kept running into the model's output limit.",
    "invalid_request": "The model API rejected the request{message}",
}
# For the other causes there is nothing to do but try again.
_FIXES: dict[ModelErrorCause, str | _InConfig] = {
    "bad_key": "Whoever runs DREW needs to fix `ANTHROPIC_API_KEY` and restart it.",
    "organisation_disabled": "Whoever runs DREW needs to put an active one's key in `ANTHROPIC_API_KEY`, and restart.",
    "clock_skew": "Whoever runs DREW needs to set that clock right.",
    "no_credit": "Someone needs to top it up in the Claude Console.",
    "billing": "Someone needs to check the account's payment details in the Claude Console.",
    "spend_limit": "It has to reset, or someone needs to raise it in the Claude Console or the LLM gateway.",
    "forbidden": _InConfig("Whoever runs DREW needs to give the key access to the model, or change `{setting}`."),
    "no_such_model": _InConfig("Whoever runs DREW needs to check `{setting}` and `model.base_url`."),
    "not_the_api": _InConfig(
        "Whoever runs DREW needs to check `model.base_url`, and any proxy or firewall in front of it."
    ),
    "unsupported_feature": _InConfig(
        "Whoever runs DREW needs to have the LLM gateway pass betas on, or to set "
        "`CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS` to 1 in the profile's `env`."
    ),
    "too_large": "Leave out or shrink large files, images and PDFs.",
    "prompt_too_long": "Send a shorter message, or start a new thread.",
    "bad_attachment": "Leave that file out, or send a smaller one.",
    "refusal": "Rephrase the request, or start a new thread.",
    "output_limit": "Ask for it in parts.",
}
_CLOUD_CAUSES: dict[ModelErrorCause, str] = {
    "no_such_model": "The model does not exist, is retired, or is not offered where DREW asks for it{message}",
    # A cloud's words tell a quota that is used up, or is zero, from a busy minute.
    "rate_limit": "The model API is rate-limiting DREW (429){message}",
}
_SIGN_IN = {
    "bedrock": "renew the machine's AWS credentials, or fix `AWS_BEARER_TOKEN_BEDROCK` and restart it",
    "vertex": "renew the machine's Google credentials, such as the file that `GOOGLE_APPLICATION_CREDENTIALS` names",
    "foundry": "renew the machine's Azure sign-in, or fix `ANTHROPIC_FOUNDRY_API_KEY` and restart it",
}
# What whoever runs DREW needs to do.
_CLOUD_FIXES: dict[ModelErrorCause, Mapping[str, str | _InConfig]] = {
    "no_credential": _SIGN_IN,
    "bad_credential": _SIGN_IN,
    "forbidden": {
        "bedrock": _InConfig(
            "get access to the model in Bedrock and allow DREW's role to invoke it, or change `{setting}`"
        ),
        "vertex": _InConfig(
            "enable the model in Model Garden and give DREW the right to call it, or change `{setting}`"
        ),
        "foundry": "give DREW's identity the role Cognitive Services User on the resource, and check its network rules",
    },
    "no_such_model": {
        "bedrock": _InConfig("check `{setting}`, `model.region` and `model.geography`"),
        "vertex": _InConfig(
            "enable the model in Model Garden, and check `{setting}`, `model.project` and `model.region`"
        ),
        "foundry": _InConfig("deploy the model, or name its deployment in `{setting}` or `model.ids`"),
    },
    "billing": {
        "bedrock": "check the AWS account's payment method",
        "vertex": "check the project's billing account",
        "foundry": "check the Azure subscription",
    },
    "unsupported_feature": dict.fromkeys(
        _SIGN_IN, _InConfig("set `CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS` to 1 in the profile's `env`")
    ),
}


def explain(error: ModelError, setting: str = "model.name") -> str:
    """The cause and the fix. `setting` is the config key that names the model."""
    cloud_fix = _CLOUD_FIXES.get(error.cause, {}).get(error.cloud)
    fix = cloud_fix or _FIXES.get(error.cause, "")
    words, restart = (fix.words, f" {NEEDS_RESTART}") if isinstance(fix, _InConfig) else (fix, "")
    sentence = f"Whoever runs DREW needs to {words}." if cloud_fix else words
    return f"{cause(error)} {sentence.format(setting=setting)}{restart}".rstrip()


def cause(error: ModelError) -> str:
    if error.cause == "unreachable":
        # The message is DREW's own, and names the certificate or the proxy if one is to blame.
        return _sentence(error.message)
    message = f": {_sentence(error.message)}" if error.message.strip() else "."
    causes = _CAUSES | _CLOUD_CAUSES if error.cloud else _CAUSES
    return causes[error.cause].format(message=message, status=error.status)


ROUTER_AT_DAILY_CAP = "The daily spend cap left no room to ask the router's model."


def router_gave_no_answer(text: str) -> str:
    if not text.strip():
        return "The router's model gave no answer."
    return f"The router's model answered neither write nor read, but: {_sentence(text, 80)}"


def _sentence(text: str, width: int = 300) -> str:
    return one_line(text, width).rstrip(".") + "."
