"""`drew runner`."""

import asyncio
import logging
import os
import time
from typing import Annotated

import typer

from drew.config.secrets import secrets_for
from drew.errors import DrewError
from drew.host.paths import Paths
from engine.cli.common import ConfigOption, config_from, paths_of
from engine.runtime.optional import require_temporal
from engine.runtime.terminal import show


def runner(
    context: typer.Context,
    drain: Annotated[
        bool, typer.Option("--drain", help="Have this machine's runner hand its chats over, and exit.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Run turns for an engine on another machine."""
    settings = config_from(context, config)
    if drain:
        return _drain(paths_of(settings))
    require_temporal()
    from engine.runtime.logs import configure_logs
    from engine.temporal.runner_service import serve_as_runner

    secrets = secrets_for(settings, os.environ)
    configure_logs(secrets, logging.INFO)
    return asyncio.run(serve_as_runner(settings, secrets))


def _drain(paths: Paths) -> None:
    from engine.store.lock import RUNNER, holder_of

    if not holder_of(paths).startswith(RUNNER):
        raise DrewError(f"No runner is running in {paths.root}.")
    paths.drain_request.touch()
    show("Draining: running turns finish, and each chat's unpushed work goes to the engine. Ctrl-C calls it off.")
    try:
        while paths.drain_request.exists():
            if not holder_of(paths) and paths.drain_request.exists():
                raise DrewError("The runner exited before it was drained.")
            time.sleep(0.2)
    finally:
        paths.drain_request.unlink(missing_ok=True)
    show("Drained.")
