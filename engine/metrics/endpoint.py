"""Serves the metrics at `metrics_listen`."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import hdrs, web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from drew.permissions.budgets.github_budget import HourlyBudget
from engine.metrics.counters import Counters
from engine.metrics.gauges import Gauges, Reading
from engine.parts import Engine
from engine.runtime.endpoint import serving


@contextlib.asynccontextmanager
async def metrics_endpoint(
    engine: Engine,
    github_budgets: Callable[[], Mapping[str, HourlyBudget]],
    model_budgets: Callable[[], Mapping[str, tuple[int, int]]],
) -> AsyncIterator[None]:
    def read() -> Reading:
        now = engine.ports.clock()
        budgets = {("github", resource): (one.remaining, one.limit) for resource, one in github_budgets().items()}
        budgets |= {("model", resource): figures for resource, figures in model_budgets().items()}
        if engine.slack:
            budgets["slack", "edits"] = engine.slack.budget.left_and_limit(now)
        return Reading(engine.ledger.state, engine.requests.health(), budgets, now)

    registry = CollectorRegistry()
    counters, gauges = Counters(registry, engine.config), Gauges(engine.config, read())
    registry.register(gauges)
    ProcessCollector(registry=registry)
    # However many scrapes come at once, they take one of the threads that the engine's own work needs.
    one_at_a_time = asyncio.Lock()

    async def scrape(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        async with one_at_a_time:
            gauges.reading = read()
            # The client's own handler for aiohttp would collect and encode on the engine's loop.
            body = await asyncio.to_thread(encode, registry)
        return web.Response(body=body, headers={hdrs.CONTENT_TYPE: content_type})

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    app.router.add_get("/", scrape)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    with engine.ledger.observed(counters.observe):
        async with serving(runner, engine.config.metrics_listen, "metrics_listen"):
            yield
