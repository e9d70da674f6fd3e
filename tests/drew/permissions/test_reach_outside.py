"""Which turns get connectors and web tools."""

import pytest
from msgspec.structs import replace

from drew.config.schema import Connector, Profile
from drew.model.activity import Launched
from drew.model.chat import with_run
from drew.model.front_ends.origin import GitHubPlace
from drew.model.prs.watch import PrToReview
from drew.permissions.granting import grant_for
from drew.permissions.web import web_tools
from drew.turns.claiming import claim
from tests.drew import factories
from tests.drew.factories import NOW

CONFIG = replace(
    factories.CONFIG,
    model=replace(factories.CONFIG.model, web_search=True),
    connectors={"sentry": Connector(url="https://mcp.example"), "other": Connector(url="https://mcp.example")},
    profiles={"review": Profile(connectors=("sentry",), egress=("docs.example",))},
)


def reach(config=CONFIG, visit=None, is_isolated=False, **about_message):
    chat = claim(factories.chat(is_isolated=is_isolated), (factories.message(**about_message),), "read", NOW)
    chat = with_run(chat, stage=Launched("token"), visit=visit)
    grant = grant_for(factories.state(chat), "token", {}, config, NOW)
    tools = web_tools(chat, chat.run, grant.repos, config)
    assert grant.may_search == ("WebSearch" in tools)
    return [*grant.connectors, *tools]


def test_a_turn_has_only_what_the_config_in_force_gives_its_profile():
    assert reach() == ["sentry", "WebFetch", "WebSearch"]
    assert reach(factories.CONFIG) == []


@pytest.mark.parametrize(
    ("turn", "left"),
    [
        ({"is_public": True}, ["WebFetch"]),
        ({"reply_to": GitHubPlace("acme/shop", 3), "visit": PrToReview(3, "b")}, ["WebFetch"]),
        ({"visit": PrToReview(3, is_fork=True)}, []),
        ({"is_isolated": True}, []),
    ],
    ids=["public", "sealed", "fork", "isolated"],
)
def test_a_turn_that_outsiders_can_read_or_steer_has_no_connector_and_no_search(turn, left):
    assert reach(**turn) == left
