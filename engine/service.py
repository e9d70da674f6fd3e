"""`drew engine`: the engine that listens, ticks and runs every chat until it is stopped."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from functools import partial

from engine.parts import CATCH_UP, Background, Engine
from engine.ports.slack import SocketHandlers
from engine.runtime.tasks import StartCheck, run_start_checks


@contextlib.asynccontextmanager
async def run_service(engine: Engine, start_checks: Sequence[StartCheck], *more: Background) -> AsyncIterator[None]:
    """`more` runs in the background beside the engine's own parts."""
    checks, background = list(start_checks), [engine.ticker.run, *more]
    if engine.slack and engine.ports.slack:
        catch_up = engine.slack.catch_up

        def on_connected() -> None:
            catch_up.on_connected()
            engine.ticker.hurry(CATCH_UP)

        handlers = SocketHandlers(
            on_payload=engine.slack.on_payload,
            on_connected=on_connected,
            on_status=partial(engine.health.report, "slack"),
        )
        socket = engine.ports.slack.socket(handlers)
        checks += [socket.check, catch_up.mark_channels, engine.slack.review_members]
        background += [socket.run, engine.slack.progress.lanes.run]
    await engine.renames.follow()
    if engine.ports.github.is_configured:
        await engine.listening.begin()
        await engine.triggers.begin()
    await run_start_checks(checks)
    await engine.prepare_for_turns()
    async with engine.running(*background):
        yield
