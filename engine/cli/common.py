"""What the commands share. Heavy imports wait until a command needs them, so that `drew status` stays quick."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any

import typer

from drew.client import Client, NoEngine, connect
from drew.config import Config
from drew.config_file import load_config
from drew.paths import Paths
from drew.protocol import AnyRequest
from drew.text import printable

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", help="The config file. Default: DREW_CONFIG, else drew.toml in your config folder."),
]
ChatId = Annotated[str, typer.Argument(metavar="ID", help="A chat's id, or any unique start of it.")]


def config_from(context: typer.Context, given: Path | None) -> Config:
    """--config may stand before the command or after it."""
    return load_config(given or context.obj)


def paths_of(config: Config) -> Paths:
    return Paths(Path(config.audit_dir))


def show(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextlib.asynccontextmanager
async def engine_client(config: Config) -> AsyncIterator[Client]:
    """A client of the running engine or, when there is none, of one that lasts as long as this command."""
    async with contextlib.AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(connect(paths_of(config).control_socket))
        except NoEngine:
            from engine.cli.lifetime import client_of_any_engine

            client = await stack.enter_async_context(client_of_any_engine(config))
        yield client


def ask(config: Config, request: AnyRequest) -> Any:
    async def call() -> Any:
        async with engine_client(config) as client:
            return await client.call(request)

    return asyncio.run(call())
