"""Creates the GitHub App by the manifest flow."""

import contextlib
import html
import json
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

from drew.config import GitHub
from drew.errors import DrewError
from drew.manifests import github_manifest
from engine.cli.common import show
from worker.github_api import GitHubApi, GitHubRefused, Json


async def create_app(
    github: GitHub, repo: str, org: str, webhook_url: str, page: Path, ask: Callable[[str], str]
) -> Json:
    state = secrets.token_hex(16)
    owner = f"/organizations/{quote(org)}" if org else ""
    manifest = json.dumps(github_manifest(repo, github.web_url, webhook_url))
    action = html.escape(f"{github.web_url}{owner}/settings/apps/new?state={state}")
    field = f'<input type="hidden" name="manifest" value="{html.escape(manifest)}">'
    page.write_text(
        f'<!doctype html><form method="post" action="{action}">{field}<button>Create the App</button></form>'
    )
    try:
        show(f"\nOpen this file in a browser, press its button, and confirm on GitHub:\n  {page}")
        code = _code_in(ask("Then paste the address that you land on"), state)
        with contextlib.closing(GitHubApi(github.api_url)) as api:
            app: Json = (await api.request("", "POST", f"/app-manifests/{code}/conversions")).body
    except GitHubRefused as refusal:
        raise DrewError(f"{refusal}. The code works once, and for an hour. Run `drew init` again.") from None
    finally:
        page.unlink()
    return app


def _code_in(pasted: str, state: str) -> str:
    query = parse_qs(urlsplit(pasted.strip()).query)
    if query.get("state", [state]) != [state]:
        raise DrewError("That address is from another run of `drew init`.")
    code = query.get("code", [pasted.strip()])[0]
    if not re.fullmatch(r"[\w-]+", code):
        raise DrewError(
            "That address has no ?code= in it. Paste the one that GitHub showed right after creating the App."
        )
    return code
