"""The calls that the engine makes itself: the router's, and the check at start."""

import pytest

from drew.config.schema import Config, Model, Profile
from drew.config.secrets import Secrets
from drew.errors import DrewError, Unavailable
from engine.chats import api_router
from engine.chats.api_router import ApiRouter
from engine.runtime.preflight import check_model_access, turn_models
from tests.rig.model_door import model_standin
from tests.standins.model import KEY, OVERLOADED, SPEND_CAP, Blocks, Fail, Page, Say, Think
from worker.model.api import ModelApi
from worker.model.providers.anthropic import Anthropic
from worker.network.http import open_session

OPUS = "claude-opus-5-6"


@pytest.fixture
async def model():
    async with model_standin() as model:
        yield model


async def route(model, *steps, name="haiku"):
    """The last step repeats."""
    model.route = lambda _: steps[min(len(model.router_requests), len(steps)) - 1]
    async with open_session() as http:
        config = Config(model=Model(base_url=model.url, router=name))
        return await ApiRouter(config, Secrets(anthropic_api_key=KEY), http).route("the cart needs some love")


@pytest.mark.parametrize("name", ["haiku", "fable", "Sonnet[1m]"])
async def test_the_router_leaves_room_to_think(model, name):
    """can1357/oh-my-pi#2808: a classifier's few tokens went on thinking, and it fell back in silence."""
    routing = await route(model, Blocks(Think("Is it write or read?", tokens=1500), "**Write**\n\nIt asks."), name=name)
    assert routing.is_request and not routing.failure and routing.cost_usd > 0


@pytest.mark.parametrize("first", [OVERLOADED, Page(502), Blocks(Think(tokens=10**6), "read")])
async def test_the_router_retries_what_may_pass(model, monkeypatch, first):
    monkeypatch.setattr(api_router, "ROUTER_PAUSES_S", (0, 0))
    assert (await route(model, first, "write")).is_request


@pytest.mark.parametrize(
    ("step", "failure"),
    [
        (SPEND_CAP, "spend limit"),
        (Fail(404, "model: claude-haiku-5-5", "not_found_error"), "check `model.router`"),
        (Fail(429, headers={"retry-after": "60"}), "rate-limiting"),
        (Say("", stop_reason="refusal"), "refused"),
        ("write, I think", "neither write nor read"),
    ],
)
async def test_the_router_gives_up_at_once_on_the_rest_and_says_why(model, step, failure):
    routing = await route(model, step)
    assert not routing.is_request and failure in routing.failure and len(model.router_requests) == 1


async def check(model, name="opus", key=KEY):
    async with open_session() as http:
        await check_model_access(ModelApi(http, Anthropic(model.url, key)), "model.name", name)


async def test_the_start_check_pays_for_a_call_only_where_tokens_cannot_be_counted(model):
    """BerriAI/litellm#13252: a gateway with no count_tokens."""
    await check(model, "opus[1m]")
    assert model.served == []
    model.counts_tokens = False
    await check(model)
    assert [name for name, _ in model.served] == [OPUS]


@pytest.mark.parametrize("counts_tokens", [True, False])
async def test_the_start_check_stops_at_a_wrong_model_or_key(model, counts_tokens):
    """anthropics/claude-code#5349: a mistyped model failed every message."""
    model.models, model.counts_tokens = {"claude-opus-5"}, counts_tokens
    model.refused["claude-opus-5"] = Fail(403, "Not for this key", "permission_error")
    for name, key, words in [
        ("sonnet4", KEY, "`model.name` is sonnet4. The model does not exist"),
        ("claude-opus-5", KEY, "denied the request: Not for this key"),
        ("opus", "sk-wrong", "rejected ANTHROPIC_API_KEY"),
    ]:
        with pytest.raises(DrewError, match=words):
            await check(model, name, key)


async def test_the_start_check_passes_a_short_name_that_falls_back(model):
    model.models = {"claude-opus-5-5"}
    await check(model, "opus")
    with pytest.raises(DrewError):
        await check(model, OPUS)


@pytest.mark.parametrize("failure", [OVERLOADED, SPEND_CAP, Fail(402, type="billing_error"), Page(403)])
async def test_the_engine_starts_through_what_passes_with_no_change_to_the_config(model, failure):
    model.refused[OPUS] = failure
    with pytest.raises(Unavailable):
        await check(model)


def test_only_the_models_that_a_turn_can_run_on_are_checked():
    docs, review = Profile(model="sonnet"), Profile(model="fable")
    assert turn_models(Config(profiles={"docs": docs})) == {"model.name": "opus", "profiles.docs.model": "sonnet"}
    assert turn_models(Config(profiles={"review": review})) == {"profiles.review.model": "fable"}
