"""`drew init`."""

import contextlib
import os
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

import typer

from drew.config import Config
from drew.config_file import parse_config
from drew.config_values import repo_name
from drew.errors import DrewError, Unavailable
from drew.files import write_whole
from drew.manifests import slack_app_link
from drew.paths import Paths
from drew.secrets import load_secrets
from drew.toolchain import lock_file_hosts
from engine.cli.common import show
from engine.setup.config_text import Answers, config_text
from engine.setup.github_app import create_app
from engine.setup.repository import telling_files
from worker.gateway.credentials import Credentials
from worker.gateway.mirror import Mirror
from worker.github_api import GitHubApi

_WRAPPER = """#!/bin/sh
# Runs {command} in the engine's container.
[ -t 0 ] && [ -t 1 ] && terminal=--tty
exec docker exec --interactive $terminal --env TERM --env COLORTERM {container} {command} "$@"
"""


@dataclass(frozen=True)
class Options:
    path: Path
    interactive: bool
    force: bool
    github_app: bool | None
    org: str
    webhook_url: str


async def init(answers: Answers, options: Options) -> None:
    path, home = options.path, os.environ.get("DREW_IN_CONTAINER")
    if path.exists() and not options.force:
        raise DrewError(f"{path} exists. Edit it, or pass --force to write it anew.")
    if options.interactive:
        _ask_basics(answers)
    if not answers.repo:
        raise DrewError("Name the repository with --repo owner/repo, or run this in a terminal to be asked.")
    answers.repo, answers.audit_dir = repo_name(answers.repo), answers.audit_dir or ("state" if home else "")
    config = parse_config(config_text(answers), path.parent)
    # Written now and after each step, so that nothing made on the way is lost to a later failure.
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _write(answers, path)
        _set_up_secrets(config, options)
        if options.github_app or (options.github_app is None and options.interactive and _wants_app()):
            await _set_up_app(answers, config, options)
        elif options.interactive:
            _ask_secret(config, "GITHUB_TOKEN", "A classic GitHub token with the scope repo")
        await _propose_egress(answers, _write(answers, path), options)
        _write(answers, path)
        show(f"\nWrote {path}.")
        if home:
            _install_wrappers(Path(home))
    finally:
        if home:
            _give_to_owner(Path(home))
    show(f"Next: {'docker compose up -d, and then ' * bool(home)}drew doctor")


def _write(answers: Answers, path: Path) -> Config:
    config = parse_config(text := config_text(answers), path.parent)
    write_whole(path, text.encode())
    return config


def _ask_basics(answers: Answers) -> None:
    answers.repo = answers.repo or typer.prompt("The repository (owner/repo, or its link)")
    if not answers.channels:
        typed = typer.prompt("Slack channels (such as #eng; none to run without Slack)", default="", show_default=False)
        answers.channels = typed.replace(",", " ").split()


def _wants_app() -> bool:
    return typer.confirm("\nCreate a GitHub App? It is safer than a personal token", default=True)


def _store_secret(config: Config, name: str, value: str) -> None:
    Path(config.secrets_dir).mkdir(mode=0o700, exist_ok=True)
    write_whole(Path(config.secrets_dir, name), value.strip().encode())


def _ask_secret(config: Config, name: str, what: str) -> None:
    if value := typer.prompt(
        f"{what} (enter to set {name} later)", default="", hide_input=True, show_default=False
    ).strip():
        _store_secret(config, name, value)


def _set_up_secrets(config: Config, options: Options) -> None:
    wanted = {"ANTHROPIC_API_KEY": "Your Anthropic API key"}
    if config.slack:
        show("\nCreate the Slack app with this link, install it, and invite it to its channels:")
        show(f"  {slack_app_link(config.slack.dms)}\n")
        wanted["SLACK_BOT_TOKEN"] = "Its Bot User OAuth Token, under OAuth & Permissions"
        wanted["SLACK_APP_TOKEN"] = "An app-level token with the scope connections:write, made under Basic Information"
    for name, what in wanted.items():
        if options.interactive:
            _ask_secret(config, name, what)
        else:
            show(f"{what}: export {name}, or put it in {Path(config.secrets_dir, name)}")


async def _set_up_app(answers: Answers, config: Config, options: Options) -> None:
    org = options.org
    if options.interactive and not org:
        owner = answers.repo.partition("/")[0]
        org = owner if typer.confirm(f"Is {owner} an organisation?", default=True) else ""
    page = options.path.with_name("create-github-app.html")
    app = await create_app(config.github, answers.repo, org, options.webhook_url, page, typer.prompt)
    _store_secret(config, "github-app.pem", app["pem"])
    if options.webhook_url and app.get("webhook_secret"):
        _store_secret(config, "GITHUB_WEBHOOK_SECRET", app["webhook_secret"])
        answers.webhook_listen = "0.0.0.0:8787" if "DREW_IN_CONTAINER" in os.environ else "127.0.0.1:8787"
    answers.app_id = app["id"]
    _write(answers, options.path)
    show(f"\nInstall the App on {answers.repo}:\n  {app['html_url']}/installations/new")
    if options.interactive:
        typer.prompt("Press enter when that is done", default="", show_default=False)


async def _propose_egress(answers: Answers, config: Config, options: Options) -> None:
    """Whoever can change a lock file chooses these hosts, so none is allowed without the operator's word."""
    Path(config.audit_dir).mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with contextlib.closing(GitHubApi(config.github.api_url)) as api:
            github = Credentials(config.github, load_secrets(os.environ, config.secrets_dir), api, time.time)
            files = await telling_files(Mirror(Paths(Path(config.audit_dir)), config.repos[0], github.git_access))
    except (DrewError, Unavailable) as problem:
        show(f"\nThe repository's lock files were not read, so no hosts are proposed. {problem}")
        return
    by_file = lock_file_hosts(files)
    for path, hosts in by_file.items():
        show(
            f"{path} downloads from {', '.join(hosts)}"
            if hosts
            else f"{path} names no host: add its index's to `egress`"
        )
    answers.proposed_egress = sorted({host for hosts in by_file.values() for host in hosts})
    if answers.proposed_egress and not answers.egress:
        if options.interactive and typer.confirm(
            "Let turns reach these hosts? Each can also receive data", default=False
        ):
            answers.egress = answers.proposed_egress
        else:
            show("They are in the config as a comment, under `egress`.")


def _install_wrappers(home: Path) -> None:
    (home / "bin").mkdir(exist_ok=True)
    container = shlex.quote(os.environ.get("DREW_CONTAINER", "drew"))
    for command in ("drew", "drew-console"):
        (home / "bin" / command).write_text(_WRAPPER.format(command=command, container=container))
        (home / "bin" / command).chmod(0o755)
    show(f"Add {home / 'bin'} to your PATH: its drew and drew-console run inside the engine's container.")


def _give_to_owner(home: Path) -> None:
    """The container runs as root, and the person who made the folder has to edit what is in it."""
    owner = home.stat()
    for path in (
        *home.glob("*.toml"),
        *home.glob("bin"),
        *home.glob("secrets"),
        *home.glob("bin/*"),
        *home.glob("secrets/*"),
    ):
        os.chown(path, owner.st_uid, owner.st_gid)
