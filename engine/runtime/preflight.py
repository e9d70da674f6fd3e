"""What is checked at the start: the secrets, and that they work."""

from functools import partial

import aiohttp

from drew.claude.api_errors import CONFIG_ERRORS
from drew.claude.model_names import fallback_ids, model_id
from drew.config.schema import DEFAULT_PROFILE, Config, Repo
from drew.config.secrets import Secrets, not_set
from drew.errors import DrewError, Unavailable
from drew.wording.turns import models
from engine.runtime.tasks import StartCheck
from worker.github.api import GitHubRefused, Json
from worker.github.credentials import Credentials
from worker.model.api import ModelApi
from worker.model.providers.choice import provider_for
from worker.turn.machine import Machine


def require_model_key(config: Config, secrets: Secrets) -> None:
    """A cloud needs a key or its extra, whose library may find a credential."""
    provider_for(config, secrets)
    if config.model.provider == "anthropic" and not secrets.anthropic_api_key:
        raise DrewError(not_set("ANTHROPIC_API_KEY"))


def require_slack_tokens(secrets: Secrets) -> None:
    for name, token in (("SLACK_BOT_TOKEN", secrets.slack_bot_token), ("SLACK_APP_TOKEN", secrets.slack_app_token)):
        if not token:
            raise DrewError(f"{not_set(name)} To run without Slack, leave [slack] out of the config.")


def turn_models(config: Config) -> dict[str, str]:
    """Each model that a turn may run on, by the config key that names it."""
    own = {f"profiles.{name}.model": profile.model for name, profile in config.profiles.items() if profile.model}
    profiles = (config.profile(name) for name in (DEFAULT_PROFILE, *config.profiles))
    return own if all(profile.model for profile in profiles) else {"model.name": config.model.name} | own


async def check_model_access(api: ModelApi, setting: str, name: str) -> None:
    """Fails only if no turn could run on this model until the config or the key is changed."""
    errors = []
    for model in (model_id(name), *fallback_ids(name)):
        error = await api.check(model)
        if error is None:
            return
        if error.cause == "bad_key":
            raise DrewError("The model API rejected ANTHROPIC_API_KEY. Check that it is whole and not revoked.")
        if error.cause in ("no_credential", "bad_credential"):
            raise DrewError(models.explain(error))
        if error.cause not in CONFIG_ERRORS:
            raise Unavailable(models.explain(error, setting))
        errors.append(error)
    raise DrewError(f"`{setting}` is {name}. {models.explain(errors[0], setting)}")


def credential_checks(
    config: Config, secrets: Secrets, machine: Machine, http: aiohttp.ClientSession
) -> list[StartCheck]:
    api = ModelApi(http, provider_for(config, secrets), machine.gateway.model_status)
    return [
        *(partial(check_model_access, api, setting, name) for setting, name in turn_models(config).items()),
        *(
            partial(repo_details, machine.credentials, repo)
            for repo in config.repos
            if machine.credentials.is_configured
        ),
        *(mirror.check_access for mirror in machine.gateway.mirrors.values()),
    ]


async def repo_details(github: Credentials, repo: Repo) -> Json:
    try:
        details: Json = (await github.rest(repo.name, "GET", f"/repos/{repo.name}")).body
    except GitHubRefused as refusal:
        raise DrewError(f"{refusal}, for {repo.name}. Check its `name`, and that the token has access to it.") from None
    return details
