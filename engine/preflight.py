"""Checks at start. What is set up wrongly stops the engine; what is only out of reach does not."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

import aiohttp
import structlog

from drew.config import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.prices import API_VERSION, model_id
from drew.secrets import Secrets
from worker.gateway.credentials import Credentials
from worker.github_api import GitHubRefused, Json
from worker.machine import Machine

log = structlog.get_logger()

StartCheck = Callable[[], Awaitable[object]]


def require_model_key(secrets: Secrets) -> None:
    if not secrets.anthropic_api_key:
        raise DrewError(
            "ANTHROPIC_API_KEY is not set. Export it, or name a file that holds it in ANTHROPIC_API_KEY_FILE."
        )


def require_slack_tokens(secrets: Secrets) -> None:
    for name, token in (("SLACK_BOT_TOKEN", secrets.slack_bot_token), ("SLACK_APP_TOKEN", secrets.slack_app_token)):
        if not token:
            raise DrewError(f"{name} is not set. Export it, or leave [slack] out of the config to run without Slack.")


async def check_model_key(config: Config, secrets: Secrets, http: aiohttp.ClientSession) -> None:
    """Counting tokens is free."""
    try:
        async with http.post(
            f"{config.model.base_url}/v1/messages/count_tokens",
            json={"model": model_id(config.model.name), "messages": [{"role": "user", "content": "ping"}]},
            headers={"x-api-key": secrets.anthropic_api_key, "anthropic-version": API_VERSION},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=10),
        ) as response:
            if response.status == 401:
                raise DrewError("The model API rejected ANTHROPIC_API_KEY. Check that it is whole and not revoked.")
    except (aiohttp.ClientError, TimeoutError):
        raise Unavailable(f"The model API at {config.model.base_url} does not answer.") from None


def credential_checks(
    config: Config, secrets: Secrets, machine: Machine, http: aiohttp.ClientSession
) -> list[StartCheck]:
    return [
        partial(check_model_key, config, secrets, http),
        *(partial(repo_details, machine.credentials, repo) for repo in config.repos if machine.credentials.exist),
        *(mirror.default_branch for mirror in machine.gateway.mirrors.values()),
    ]


async def repo_details(github: Credentials, repo: Repo) -> Json:
    try:
        details: Json = (await github.rest(repo.name, "GET", f"/repos/{repo.name}")).body
    except GitHubRefused as refusal:
        raise DrewError(f"{refusal}, for {repo.name}. Check its `name`, and that the token has access to it.") from None
    return details


async def tolerating_outages(checks: Iterable[StartCheck]) -> None:
    for check in checks:
        try:
            await check()
        except Unavailable as outage:
            log.warning("starting without a check", cause=str(outage))
