"""The doctor's checks of the model API. A failure under the subject "Model" means that no turn can work."""

import aiohttp

from drew.claude.api_errors import TRANSIENT
from drew.claude.model_names import fallback_ids, model_id
from drew.claude.prices import known_price, listed_name
from drew.config.providers import KEY_NAMES
from drew.config.schema import DEFAULT_PROFILE, Config
from drew.config.secrets import Secrets
from drew.errors import DrewError
from drew.model.turns.api_error import ModelError
from drew.wording.turns import models as wording
from engine.chats.api_router import ApiRouter
from engine.runtime import preflight
from engine.setup.doctor.findings import Findings
from worker.model.api import ModelApi
from worker.model.providers.choice import provider_for

_CAUSES_SPECIFIC_TO_A_MODEL = ("forbidden", "no_such_model", "invalid_request")
_QUESTION = "What does this function do?"
_REQUEST = "Please fix the failing test and push the change."


async def check_model(findings: Findings, config: Config, secrets: Secrets, http: aiohttp.ClientSession) -> None:
    with findings.checking("Model"):
        preflight.require_model_key(config, secrets)
        api = ModelApi(http, provider_for(config, secrets))
        if config.model.provider != "anthropic":
            findings.note("Provider", _provider_in_use(config, secrets))
        default = config.profile(DEFAULT_PROFILE).model or config.model.name
        for setting, name in preflight.turn_models(config).items():
            error = await api.ping(model_id(name))
            subject = "Model" if name == default else "Profile's model"
            if error is None:
                findings.ok(subject, f"{model_id(name)} answered a billed call for one token")
            elif error.cause not in _CAUSES_SPECIFIC_TO_A_MODEL:
                # Every other call would fail in the same way.
                raise DrewError(_problem(error, config, setting))
            elif older := await _working_fallback(api, name):
                problem = f"{name} stands for {model_id(name)}. {wording.cause(error)} Turns fall back to {older}."
                findings.fail("Model version", f"{problem} Get access to it, or set `{setting}` to {older}.")
            else:
                findings.fail(subject, f"`{setting}` is {name}. {_problem(error, config, setting)}")
        with findings.checking("Router"):
            await _check_router(findings, ApiRouter(config, secrets, http), model_id(config.model.router))
        _check_prices(findings, config)


def _provider_in_use(config: Config, secrets: Secrets) -> str:
    model = config.model
    key = KEY_NAMES.get(model.provider, "")
    credential = key if getattr(secrets, key.lower(), "") else "the credential that its library finds"
    profiles = f" and the {model.geography} inference profiles" if model.provider == "bedrock" else ""
    return f"{model.provider} at {model.base_url}, with {credential}{profiles}."


async def _working_fallback(api: ModelApi, name: str) -> str | None:
    for older in fallback_ids(name):
        if await api.ping(older) is None:
            return older
    return None


def _problem(error: ModelError, config: Config, setting: str) -> str:
    return f"{wording.explain(error, setting)} {_advice(error, config)}".rstrip()


def _advice(error: ModelError, config: Config) -> str:
    base_url = config.model.base_url
    if error.cloud and error.cause == "unreachable":
        return f"Check that this machine can reach {base_url}, and the cloud's sign-in."
    if (
        not error.cloud
        and error.cause in ("no_such_model", "not_the_api")
        and base_url.endswith(("/v1", "/v1/messages"))
    ):
        return f"DREW adds /v1/messages itself, so set `model.base_url` to {base_url.rpartition('/v1')[0]}."
    if error.cause == "unreachable":
        return f"Check `model.base_url` ({base_url}), and that this machine can reach it."
    return "Run `drew doctor` again in a while." if error.cause in TRANSIENT else ""


async def _check_router(findings: Findings, router: ApiRouter, model: str) -> None:
    if await _is_request(router, model, _QUESTION):
        raise DrewError(
            f"{model} took a question for a request, so questions would get write access. Change `model.router`."
        )
    if await _is_request(router, model, _REQUEST):
        findings.ok("Router", f"{model} tells a request from a question")
    else:
        advice = "People will often have to reply `go ahead`, unless you change `model.router`."
        findings.note("Router", f"{model} took a plain request for a question. {advice}")


async def _is_request(router: ApiRouter, model: str, words: str) -> bool:
    routing = await router.route(words)
    if routing.failure:
        raise DrewError(
            f"`model.router` is {model}. {routing.failure} Until it answers, unclear requests run as questions."
        )
    return routing.is_request


def _check_prices(findings: Findings, config: Config) -> None:
    for model in dict.fromkeys(map(model_id, (*preflight.turn_models(config).values(), config.model.router))):
        if config.model.provider != "anthropic" and not listed_name(model):
            problem = f"Claude Code cannot tell which model {model} is, so it uses cautious limits and Opus's price."
            findings.note("Prices", f"{problem} Name the model itself, and put this id under it in `model.ids`.")
        elif known_price(model, config.model.prices) is None:
            findings.note("Prices", f"{model} has none, so it is counted at the highest. Add it to `model.prices`.")
