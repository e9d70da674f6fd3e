import json

import pytest

from drew.claude.prices import cost_usd
from drew.model.turns.usage import Usage
from worker.gateway.model.bounds import bounds_of
from worker.gateway.model.meter import Meter
from worker.gateway.model.rules import forbidden_feature
from worker.gateway.model.web_search import with_searches_limited

SEARCH = {"type": "web_search_20250305", "name": "web_search"}
MODEL = "claude-sonnet-4-5"


def body(*tools):
    return {"model": MODEL, "max_tokens": 100, "stream": True, "tools": list(tools)}


def test_one_search_tool_passes_if_the_turn_may_search_and_no_other_tool_of_the_apis():
    assert forbidden_feature(body(SEARCH), may_search=True) is None
    assert forbidden_feature(body(SEARCH), may_search=False)
    for other in (dict(SEARCH), {"type": "web_fetch_20250910"}, {"type": "web_search_20260209"}):
        assert forbidden_feature(with_searches_limited(body(SEARCH, other)), may_search=True)


@pytest.mark.parametrize(("asked", "most"), [(None, 8), (2, 2), (500, 8), (0, 8), ("2", 8), (True, 8)])
def test_its_uses_are_bounded_and_reserved(asked, most):
    limited = with_searches_limited(body(SEARCH | {"max_uses": asked}))
    worst = bounds_of(limited, 100).worst
    assert limited["tools"][0]["max_uses"] == worst.searches == most and worst.prompt > most * 20_000


def test_a_search_costs_a_cent_even_if_its_stream_breaks_off():
    meter = Meter(bounds_of(body(SEARCH), 100))

    def feed(**event):
        meter.feed_json(json.dumps(event).encode())

    feed(type="message_start", message={"model": MODEL, "usage": {"input_tokens": 10}})
    feed(type="content_block_start", content_block={"type": "server_tool_use"})
    assert meter.usage(0).searches == 1 and meter.usage(0).input > 20_000
    feed(type="message_delta", usage={"input_tokens": 9000, "server_tool_use": {"web_search_requests": 2}})
    assert meter.usage(0) == Usage(MODEL, input=9000, searches=2)
    assert cost_usd([meter.usage(0)], {}) == pytest.approx(0.027 + 0.02)
