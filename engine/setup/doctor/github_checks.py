"""The doctor's checks of GitHub, with the credentials and the queries that the engine uses. They change nothing."""

import contextlib
import time
from datetime import date
from urllib.parse import quote

from drew.config.schema import Config, Repo
from drew.errors import DrewError, Unavailable
from drew.github.identity import UNKNOWN_IDENTITY
from drew.github.manifest import GITHUB_PERMISSIONS
from engine.github.snapshots.trial import trial_read
from engine.runtime import preflight
from engine.setup.doctor.access_report import report_access_from_github
from engine.setup.doctor.findings import Findings
from engine.setup.doctor.github_trials import app_settings_advice, is_forbidden, is_visible
from engine.setup.doctor.issue_checks import check_issues
from worker.github.api import Json
from worker.github.credentials import Credentials

_EXPIRY_NOTICE_DAYS = 14


async def check_github(findings: Findings, config: Config, github: Credentials, repo: Repo) -> None:
    subject = f"GitHub, for {repo.name}"
    if not github.is_configured:
        lost = "pull requests cannot be read, opened or watched"
        if config.github.commands and not config.slack:
            lost += ", and only the terminal reaches DREW. `drew init --force` sets either up."
        findings.note(subject, f"no GITHUB_TOKEN and no App, so {lost}")
        return
    scopes = None if github.is_app else await _token_scopes(findings, subject, github, repo)
    details = await preflight.repo_details(github, repo)
    if details["full_name"].lower() != repo.name.lower():
        findings.note(
            subject,
            f"It is now called {details['full_name']}. DREW follows it until another repository takes the old name. "
            "Put the new name in the config; chats move with it.",
        )
    if details.get("archived"):
        findings.fail(
            subject,
            "It is archived, so nothing can be pushed or commented. Unarchive it, or take it out of the config.",
        )
        return
    report_access_from_github(findings, config, repo, details["private"])
    failures = findings.failures
    if github.is_app:
        await _check_app(findings, subject, github, repo)
    else:
        await _check_token(findings, subject, config, github, repo, details, scopes)
    if findings.failures == failures:
        await _check_identity(findings, subject, github, repo)
        await _check_watcher_queries(findings, subject, github, repo)
        await check_issues(findings, subject, config, github, repo, is_fine_grained=scopes is None)


async def _check_identity(findings: Findings, subject: str, github: Credentials, repo: Repo) -> None:
    identity = await github.identity(repo.name)
    if identity is UNKNOWN_IDENTITY:
        findings.fail(subject, "GitHub's GraphQL API did not say who DREW is, so nobody is credited with its commits.")
    else:
        findings.ok(subject, f"DREW runs as {identity.login}, and commits as <{identity.email}>")


async def _check_watcher_queries(findings: Findings, subject: str, github: Credentials, repo: Repo) -> None:
    trial = await trial_read(github, repo.name, time.time)
    for part, message in trial.unreadable.items():
        if part in trial.essential:
            findings.fail(
                subject,
                f"DREW cannot read {part} ({message}), so it cannot tell when a pull request is ready. "
                "Give it the access that docs/github.md lists.",
            )
        elif part.startswith("requestedReviewer"):
            # An App's missing permission has been named already.
            if not github.is_app:
                findings.note(subject, "DREW cannot name teams that are asked to review. The scope read:org allows it.")
        else:
            findings.note(subject, f"DREW cannot read {part} ({message}), and does without.")
    if not trial.essential:
        did = f"read pull request #{trial.pr}" if trial.pr else "ran its queries, though there is no pull request yet"
        findings.ok(subject, f"the watcher {did}")


async def _check_app(findings: Findings, subject: str, github: Credentials, repo: Repo) -> None:
    installation = await github.installation(repo.name)
    lacking = {
        name: level
        for name, level in GITHUB_PERMISSIONS.items()
        if name != "issues" and installation["permissions"].get(name) not in (level, "write")
    }
    fix = app_settings_advice(installation)
    # A person's account has no members, and GitHub grants no such permission there.
    if lacking.pop("members", None) and installation["account"].get("type") == "Organization":
        findings.note(
            subject, f"The App lacks the organisation permission members: read, so it cannot name teams. {fix}"
        )
    if lacking:
        listed = ", ".join(f"{name}: {level}" for name, level in lacking.items())
        findings.fail(subject, f"The App lacks the permission {listed}. {fix}")
        return
    token = await github.token(repo.name, "write")
    github.forget(repo.name, "write")
    with contextlib.suppress(DrewError, Unavailable):
        await github.api.request(token, "DELETE", "/installation/token")
    findings.ok(subject, "the App's installation gave a token that reads and one that pushes")


async def _token_scopes(findings: Findings, subject: str, github: Credentials, repo: Repo) -> set[str] | None:
    """A classic token's scopes, or None for a fine-grained token.

    Call it before reading the repository: with too few scopes, GitHub answers only 404 for a private one.
    """
    headers = (await github.rest(repo.name, "GET", "/meta")).headers
    with contextlib.suppress(ValueError):
        expiry = date.fromisoformat(headers.get("github-authentication-token-expiration", "")[:10])
        if (expiry - date.fromtimestamp(github.api.now())).days <= _EXPIRY_NOTICE_DAYS:
            findings.note(subject, f"GITHUB_TOKEN expires on {expiry}. Replace it, and restart the engine.")
    if "x-oauth-scopes" not in headers:
        return None
    scopes = set(headers["x-oauth-scopes"].replace(",", " ").split())
    if "repo" not in scopes and not ("public_repo" in scopes and await is_visible(github, repo)):
        held = ", ".join(sorted(scopes)) or "none"
        raise DrewError(f"GITHUB_TOKEN lacks the scope repo (it has: {held}). Add it in the token's settings.")
    return scopes


async def _check_token(
    findings: Findings,
    subject: str,
    config: Config,
    github: Credentials,
    repo: Repo,
    details: Json,
    scopes: set[str] | None,
) -> None:
    if scopes is None:
        await _check_fine_grained(findings, subject, github, repo, details["default_branch"])
    elif not (details.get("permissions") or {}).get("push"):
        findings.fail(subject, "GITHUB_TOKEN cannot push there. Give its owner write access to the repository.")
    elif "workflow" not in scopes and repo.allow_workflow_edits:
        findings.fail(
            subject, "`allow_workflow_edits` is on, and GITHUB_TOKEN lacks the scope workflow. Add it to the token."
        )
    else:
        findings.ok(subject, "the token can push")
        if "workflow" not in scopes and config.drive.merge == "on_approval":
            findings.note(
                subject, "To merge pull requests that change a workflow, add the scope workflow to the token."
            )


async def _check_fine_grained(findings: Findings, subject: str, github: Credentials, repo: Repo, branch: str) -> None:
    """GitHub does not list such a token's permissions, so each is tried. The writes are invalid, and change nothing."""
    if await is_forbidden(github, repo, "GET", f"/commits/{quote(branch)}/check-runs"):
        findings.fail(
            subject,
            "GITHUB_TOKEN is a fine-grained token, and those cannot read checks in a private repository. "
            "Use a GitHub App, or a classic token with the scope repo.",
        )
        return
    trials = {
        "contents: write": ("POST", "/git/refs"),
        "pull_requests: write": ("POST", "/pulls"),
        "actions: write": ("POST", "/actions/runs/0/rerun"),
    }
    if lacking := [name for name, request in trials.items() if await is_forbidden(github, repo, *request)]:
        findings.fail(
            subject,
            f"The fine-grained GITHUB_TOKEN lacks {', '.join(lacking)} there. Add it in the token's settings, "
            "and check that it covers this repository, that the organisation approved it, and that its owner can push.",
        )
    else:
        findings.ok(subject, "the fine-grained token can read checks and push")
