"""How long an engine lives: until a signal for the service, and until its work is done for a lone command."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections.abc import AsyncIterator

import structlog

from drew.client import Client, NoEngine, connect
from drew.config import Config
from drew.secrets import load_secrets
from engine.cli.common import paths_of
from engine.ledger import Locked
from engine.logs import configure_logs
from engine.wiring import SERVICE, Engine, open_engine

log = structlog.get_logger()

_LOCK_PATIENCE_S = 30
_DELIVERY_PATIENCE_S = 10
_POLL_S = 0.02


async def serve(config: Config) -> None:
    secrets = load_secrets(os.environ, config.secrets_dir)
    configure_logs(secrets, logging.INFO)
    service = asyncio.current_task()
    assert service
    for signum in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signum, service.cancel)
    give_up_at = time.monotonic() + _LOCK_PATIENCE_S
    with contextlib.suppress(asyncio.CancelledError):
        while True:
            try:
                async with open_engine(config, secrets, service=True):
                    log.info("engine ready", audit_dir=config.audit_dir)
                    await asyncio.Event().wait()
            except Locked as locked:
                # A lone command holds the lock only for a moment.
                if locked.holder.startswith(SERVICE) or time.monotonic() > give_up_at:
                    raise
                await asyncio.sleep(_POLL_S)
    log.info("engine stopped; running turns go on, and the next engine adopts them")


@contextlib.asynccontextmanager
async def client_of_any_engine(config: Config) -> AsyncIterator[Client]:
    """Commands may race each other and a starting engine. Whoever gets the lock serves the others."""
    secrets = load_secrets(os.environ, config.secrets_dir)
    configure_logs(secrets, logging.ERROR)
    # These two have no other way to reach the operator.
    logging.getLogger("engine.conversion").setLevel(logging.WARNING)
    logging.getLogger("worker.machine").setLevel(logging.WARNING)
    give_up_at = time.monotonic() + _LOCK_PATIENCE_S
    async with contextlib.AsyncExitStack() as stack:
        while True:
            try:
                engine = await stack.enter_async_context(open_engine(config, secrets, service=False))
                stack.push_async_callback(_finish_work, engine)
            except Locked:
                if time.monotonic() > give_up_at:
                    raise
            try:
                client = await stack.enter_async_context(connect(paths_of(config).control_socket))
                break
            except NoEngine:
                await asyncio.sleep(_POLL_S)
        yield client


async def _finish_work(engine: Engine) -> None:
    """Turns and other commands are waited for. Posts are not for long, as they keep until the next engine."""
    busy_at = time.monotonic()
    while True:
        if engine.control.clients or not engine.scheduler.is_idle():
            busy_at = time.monotonic()
        elif engine.is_idle() or time.monotonic() - busy_at > _DELIVERY_PATIENCE_S:
            return engine.control.stop_accepting()
        await asyncio.sleep(_POLL_S / 4)
