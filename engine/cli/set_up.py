"""`drew init` and `drew doctor`."""

import asyncio
import json
import logging
import os
import sys
from typing import Annotated

import typer

from drew.config_file import config_path
from drew.errors import DrewError
from drew.manifests import slack_manifest
from drew.secrets import load_secrets
from drew.text import count
from engine.cli.common import ConfigOption, config_from, show


def init(
    context: typer.Context,
    repo: Annotated[str, typer.Option(help="owner/repo, or its link.")] = "",
    git_url: Annotated[str, typer.Option(help="Where to fetch and push, if not GitHub's own address.")] = "",
    channel: Annotated[list[str] | None, typer.Option(help="A Slack channel, as #name or id. Repeat for more.")] = None,
    dms: Annotated[bool, typer.Option("--dms", help="Answer direct messages.")] = False,
    egress: Annotated[list[str] | None, typer.Option(help="A host that turns may reach. Repeat for more.")] = None,
    audit_dir: Annotated[str, typer.Option(help="Where DREW keeps its state.")] = "",
    github_app: Annotated[bool | None, typer.Option(help="Create a GitHub App. You paste one address.")] = None,
    org: Annotated[str, typer.Option(help="The organisation that is to own the App. Default: you.")] = "",
    github_api_url: Annotated[str, typer.Option(help="For GitHub Enterprise Server.")] = "",
    webhook_url: Annotated[str, typer.Option(help="A public address that leads to DREW's port 8787.")] = "",
    ask: Annotated[bool | None, typer.Option(help="Ask for what the flags leave out. Default: in a terminal.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing config.")] = False,
    manifest: Annotated[bool, typer.Option("--slack-manifest", help="Only print the Slack app's manifest.")] = False,
    config: ConfigOption = None,
) -> None:
    """Write a config, and create the Slack and GitHub apps."""
    if manifest:
        return show(json.dumps(slack_manifest(dms), indent=2))
    from engine.setup.config_text import Answers
    from engine.setup.init import Options, init

    answers = Answers(
        repo, git_url, channel or [], dms, egress or [], audit_dir=audit_dir, github_api_url=github_api_url
    )
    interactive = sys.stdin.isatty() if ask is None else ask
    options = Options(config_path(config or context.obj), interactive, force, github_app, org, webhook_url)
    # Not asyncio.run, whose own handler would keep Ctrl-C from ending a prompt.
    return asyncio.new_event_loop().run_until_complete(init(answers, options))


def doctor(context: typer.Context, config: ConfigOption = None) -> None:
    """Check the set-up, and say how to mend what is wrong."""
    from engine.logs import configure_logs
    from engine.setup.doctor import doctor

    settings = config_from(context, config)
    secrets = load_secrets(os.environ, settings.secrets_dir)
    configure_logs(secrets, logging.ERROR)
    if failures := asyncio.run(doctor(settings, secrets)):
        raise DrewError(f"{count(failures, 'check')} failed.")
    show("All is well.")
