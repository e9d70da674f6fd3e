"""How long an engine lives: until a signal for the service, and until its work is done for a one-shot command."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

import structlog

from drew.config.schema import Config
from drew.config.secrets import secrets_for
from drew.control.client import Client, NoEngine, connect
from engine.cli.common import paths_of
from engine.runtime.logs import configure_logs
from engine.runtime.own_files import fail_once_replaced
from engine.store.lock import SERVICE, Locked
from engine.wiring import open_one_shot, open_service

log = structlog.get_logger()

_LOCK_PATIENCE_S = 30
_POLL_S = 0.02
_MOST_THREADS = 128


async def serve(config: Config) -> None:
    secrets = secrets_for(config, os.environ)
    configure_logs(secrets, logging.INFO)
    # The default has six threads on two cores, which a few chats' large deletions would take from all the others.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    service = asyncio.current_task()
    assert service
    for signum in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signum, service.cancel)
    give_up_at = time.monotonic() + _LOCK_PATIENCE_S
    with contextlib.suppress(asyncio.CancelledError):
        while True:
            try:
                async with open_service(config, secrets):
                    log.info("engine ready", audit_dir=config.audit_dir)
                    await fail_once_replaced(paths_of(config).root)
            except Locked as locked:
                # A one-shot command holds the lock only for a moment.
                if locked.holder.startswith(SERVICE) or time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(_POLL_S)
    log.info("engine stopped; running turns go on, and the next engine adopts them")


@contextlib.asynccontextmanager
async def client_of_any_engine(config: Config) -> AsyncIterator[Client]:
    """Commands may race each other and a starting engine. Whoever gets the lock serves the others."""
    secrets = secrets_for(config, os.environ)
    configure_logs(secrets, logging.ERROR)
    # These two have no other way to reach the operator.
    logging.getLogger("engine.store.conversion").setLevel(logging.WARNING)
    logging.getLogger("worker.turn.machine").setLevel(logging.WARNING)
    give_up_at = time.monotonic() + _LOCK_PATIENCE_S
    async with contextlib.AsyncExitStack() as stack:
        while True:
            try:
                await stack.enter_async_context(open_one_shot(config, secrets))
            except Locked:
                if time.monotonic() > give_up_at:
                    raise
            try:
                client = await stack.enter_async_context(connect(paths_of(config).control_socket))
                break
            except NoEngine:
                await asyncio.sleep(_POLL_S)
        yield client
