"""Real scrapes of a running engine, read with the client's own parsers."""

import asyncio
import re
import socket
import threading
from pathlib import Path

import aiohttp
import pytest
from prometheus_client import parser
from prometheus_client.openmetrics import parser as openmetrics_parser

from drew.config.loading import parse_config
from drew.control.protocol import GetHealth, GetReport, Pause
from drew.errors import DrewError
from drew.metrics import levels
from engine.setup.doctor.run import _check_engine
from tests.conftest import in_memory, on_process_runner, with_light_cli
from tests.rig.doctor import Report
from tests.standins.model import Fail, Say
from tests.standins.server import free_address

pytestmark = in_memory

PAGE = (Path(__file__).parents[3] / "docs/metrics.md").read_text()


async def scrape(address, accept="*/*"):
    async with (
        aiohttp.ClientSession() as http,
        http.get(f"http://{address}/metrics", headers={"Accept": accept}) as got,
    ):
        assert got.status == 200
        return await got.text()


def values(text):
    families = parser.text_string_to_metric_families(text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


@on_process_runner
@with_light_cli
async def test_a_prs_life_in_the_metrics_and_the_report(world):
    address = free_address()
    await world.start(metrics_listen=address)
    pr = world.open_pr()
    world.skip(2)
    world.model.script(Say("Done.", cache={"cache_read_input_tokens": 3000}))
    thread = await world.mention(f"<{pr.url}>")
    await thread.expect("Done.")
    await world.settle()
    world.skip(600)
    await world.tick()
    await world.call(Pause())
    await thread.reply("and the pineapple?")
    await world.settle()

    text = await scrape(address)
    seen, spent_usd = values(text), sum(world.state.spend_by_day.values())
    assert seen["drew_spend_usd_total", "turn"] + seen["drew_spend_usd_total", "router"] == pytest.approx(spent_usd)
    assert (seen["drew_model_tokens_total", "cache_read"], seen["drew_model_tokens_total", "input"]) == (3000, 1000)
    assert seen["drew_turns_total", "answered"] == seen["drew_queue_wait_seconds_count",] == 1
    assert seen["drew_queue_depth", "pause"] == seen["drew_watches", "ready"] == seen["drew_service_up", "slack"] == 1
    assert [seen["drew_turn_stage_duration_seconds_count", one] for one in ("prepare", "start", "agent")] == [1, 1, 1]
    budgets = [{k: v for k, v in seen.items() if k[0] == f"drew_rate_budget_{name}"} for name in ("remaining", "limit")]
    assert {key[1:] for key in budgets[0]} >= {("graphql", "github"), ("edits", "slack"), ("requests", "model")}
    assert sum(budgets[0].values()) < sum(budgets[1].values())
    private = ("pineapple", "alice", "acme", *filter(None, world.secrets.values()))
    assert not [word for word in private if word.lower() in text.lower()]

    # Prometheus asks for this format first.
    negotiated = await scrape(address, "application/openmetrics-text;version=1.0.0;q=0.5,text/plain;q=0.3")
    families = list(openmetrics_parser.text_string_to_metric_families(negotiated))
    served = {one.name + "_total" * (one.type == "counter") for one in families if one.name.startswith("drew_")}
    assert served == {re.sub(r"_(bucket|sum|count)$", "", name) for name in re.findall(r"drew_\w+", PAGE)}

    pr.merge()
    await world.tick()
    report = await world.call(GetReport(since="24H"))
    assert (report["total"]["merged"], report["spend"]["total_usd"]) == (1, pytest.approx(spent_usd))
    assert 0 < report["total"]["median_time_to_ready_s"] < 900 and report["notes"] == []

    await world.restart()
    again = values(await scrape(address))
    assert again["drew_spend_usd_total", "turn"] == again["drew_turns_total", "answered"] == 0
    assert again["drew_queue_depth", "pause"] == 1


async def test_the_model_api_is_down_from_a_failed_call_of_the_routers_until_the_next_answer(world):
    address, route = free_address(), world.model.route
    await world.start(metrics_listen=address)
    assert values(await scrape(address))["drew_service_up", "model"] == 1
    world.expect_warnings("the router's model failed")
    world.model.route = lambda _: Fail(400, "Your credit balance is too low")
    router = world.running.engine.ports.router
    await router.route("the cart needs some love")
    assert values(await scrape(address))["drew_service_up", "model"] == 0
    assert "top it up" in (await world.call(GetHealth()))["model"]["detail"]
    # The doctor makes a call of its own, and the credit may be back by then.
    await _check_engine(report := Report(), world.running.engine.config)
    assert not report.failures and "top it up" in report.starting("note")[0]

    world.model.route = route
    await router.route("the cart needs some love")
    seen = values(await scrape(address))
    assert (seen["drew_service_up", "model"], seen["drew_rate_budget_remaining", "requests", "model"]) == (1, 999)


async def test_the_engine_answers_while_a_scrape_is_stuck(world, monkeypatch):
    address, entered, released = free_address(), threading.Event(), threading.Event()
    await world.start(metrics_listen=address)

    def stuck(state):
        entered.set()
        assert released.wait(10)
        return {}

    monkeypatch.setattr(levels, "queue_depths", stuck)
    scraping = asyncio.create_task(scrape(address))
    await asyncio.to_thread(entered.wait, 10)
    await world.call(Pause())
    released.set()
    assert values(await scraping)["drew_paused",] == 0


async def test_a_port_in_use_or_a_bad_address_is_named(world):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(DrewError, match=r"`metrics_listen` .* in use"):
        await world.start(metrics_listen=f" 127.0.0.1:{taken.getsockname()[1]} ")
    with pytest.raises(DrewError, match="`metrics_listen` must be host:port"):
        parse_config('metrics_listen = "9464"\n[[repos]]\nname = "acme/shop"', Path("/"))
