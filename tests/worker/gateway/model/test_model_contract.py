"""The pinned Claude Code through the model door: what it sends, what it charges, and how answers and errors end."""

import itertools
import json
from unittest.mock import AsyncMock

import pytest

from drew.claude.model_names import MODEL_ALIASES, RETIRED_OPUS, fallback_ids, model_id
from drew.claude.prices import DEFAULT_PRICES
from drew.claude.result_errors import hit_spend_cap, model_error_in
from drew.claude.summary import Summary
from drew.model.posts.turns import TurnFailed
from drew.model.turns.turn import Outcome
from drew.model.turns.usage import Usage
from drew.permissions.budgets.spend import Cost, turn_cost
from drew.slack.outgoing.posts import to_mrkdwn
from drew.turns.claiming import claim
from drew.turns.result import Answered, Failed, Later, result_of
from drew.wording.agent import refusals
from drew.wording.lines import words_for
from tests.drew.factories import NOW, chat, message
from tests.rig.model_door import conversation, open_door
from tests.standins.model import (
    KEY,
    OVERLOADED,
    SPEND_CAP,
    TOO_LARGE,
    Blocks,
    Break,
    Fail,
    Page,
    Say,
    Think,
    Use,
    bash,
)
from worker.gateway.model.door import ModelDoor, refusal_response

pytestmark = pytest.mark.slow

FINDINGS = "Two problems. The total in cart.py drops a cent, and tax.py rounds before it adds, not after."
INVALID = "invalid_request_error"
CACHE = {
    "cache_read_input_tokens": 30_000,
    "cache_creation_input_tokens": 7_000,
    "cache_creation": {"ephemeral_5m_input_tokens": 3_000, "ephemeral_1h_input_tokens": 4_000},
}


@pytest.fixture
async def door():
    async with open_door() as door:
        yield door


def turn_result(summary):
    return result_of(claim(chat(), (message(),), "read", NOW).run, Outcome("exited"), summary, 600)


def cut(text, stop_reason="max_tokens", **tokens):
    return Say(text, stop_reason=stop_reason, **tokens)


async def test_every_model_costs_what_claude_code_says_at_every_rate(door, tmp_path):
    """earendil-works/pi#5737: writes to the one-hour cache were priced at the five-minute rate."""
    surcharged = Say("Hi.", input_tokens=63_001, cache=CACHE | {"speed": "fast", "inference_geo": "us"})
    other_forms = ["claude-haiku-4-5-20251001", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-6[1m]"]
    async with conversation(door, tmp_path, CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP="1") as claude:
        for name in [*DEFAULT_PRICES, *other_forms]:
            await claude.set_model(name)
            door.usage.clear()
            door.model.script(Say("Hi.", input_tokens=63_000, cache=CACHE), surcharged)
            for _ in range(2):
                summary = await claude.ask()
                metered = [door.usage.popitem()[1]]
                expected = pytest.approx(summary.reported_usd, abs=1e-6)
                assert turn_cost(summary, metered, {}) == Cost(expected, estimated=False), name
                assert turn_cost(Summary(), metered, {}) == Cost(expected, estimated=True), name


async def test_claude_codes_report_corrects_the_estimate_of_a_whole_call_and_never_of_a_broken_one(door, tmp_path):
    async with conversation(door, tmp_path, CLAUDE_CODE_MAX_RETRIES="1") as claude:
        door.model.script(bash("true"), "Whole.")
        summary = await claude.ask()
        lost = Usage(model_id("opus"), input=250_000, estimated=True)
        assert turn_cost(summary, [lost, door.usage.popitem()[1]], {}) == Cost(0.012, estimated=False)

        for first, how in itertools.product(("It broke.", bash("true")), ("end", OVERLOADED)):
            door.usage.clear()
            door.model.script(Break(Blocks(first, "word " * 1000), how, after=6), "It goes on.")
            summary = await claude.ask()
            cost = turn_cost(summary, door.usage.values(), {})
            assert cost.estimated and cost.usd > 0.05, (how, summary)


async def test_a_name_stands_for_the_id_that_claude_code_sends(door, tmp_path):
    async with conversation(door, tmp_path) as claude:
        for name in [*MODEL_ALIASES, *RETIRED_OPUS, "Sonnet", "opus[1m]", "claude-sonnet-4-6[1m]", "Team-Model"]:
            await claude.set_model(name)
            await claude.ask()
            assert door.model.requests[-1].body["model"] == model_id(name), name


@pytest.mark.parametrize("name", ["opus", "sonnet", "fable", "claude-opus-5-6"])
async def test_only_a_short_name_falls_back_to_older_versions(door, tmp_path, name):
    door.model.default = lambda request: Fail(404, f"model: {request.body['model']}", "not_found_error")
    async with conversation(door, tmp_path, "--model", name) as claude:
        await claude.ask()
    tried = dict.fromkeys(request.body["model"] for request in door.model.requests)
    assert list(tried) == [model_id(name), *fallback_ids(name)]


async def test_the_door_passes_on_thinking_context_management_a_pdf_and_their_headers(door, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n")
    door.model.script(Blocks(Think(), Use("Read", {"file_path": "a.pdf"})), "Read it.")
    async with conversation(door, tmp_path) as claude:
        assert turn_result(await claude.ask()) == Answered("Read it.")
    sent, arrived = door.headers_received[-1], door.model.requests[-1]
    assert {"thinking", "context_management"} <= arrived.body.keys()
    assert all(f'"type": "{kind}"' in json.dumps(arrived.body["messages"]) for kind in ("thinking", "document"))
    names = [name.lower() for name in sent if name.lower().startswith(("anthropic-", "x-claude-"))]
    dropped = [name for name in names if arrived.headers.get(name) != sent[name]]
    assert dropped == ["anthropic-dangerous-direct-browser-access"]


async def test_an_answer_is_whole_however_it_was_split(door, tmp_path):
    """adolfousier/opencrabs#859 lost the start of a continued answer; avibe-bot/avibe#12 one with an empty result."""
    subagent = Use("Agent", {"description": "look", "prompt": "look", "subagent_type": "general-purpose"})
    cases = [
        ([Blocks(Think(), "Let me look at the file.", bash("ls")), "In cart.py."], "In cart.py."),
        ([Blocks(bash("ls"), "Let me see what that says."), "In tax.py."], "In tax.py."),
        ([Blocks(FINDINGS, bash("ls")), "Nothing is pushed."], f"{FINDINGS}\n\nNothing is pushed."),
        ([Blocks(FINDINGS, bash("ls")), Blocks(), Blocks()], FINDINGS),
        ([Blocks("One.", Think(), "Two.")], "One.\n\nTwo."),
        ([subagent, Blocks(FINDINGS, bash("ls")), FINDINGS, "Done."], "Done."),
        ([cut("Back up the ta"), cut("ble:\n```sql\nSEL"), "ECT 1\n```"], "Back up the table:\n```sql\nSELECT 1\n```"),
        ([cut("The win", "model_context_window_exceeded"), "dow."], "The window."),
        ([Break(Blocks("It broke.", "Lost"), "end", after=6), "It goes on."], "It broke. It goes on."),
        ([Break("Lost", OVERLOADED), "Second try."], "Second try."),
        ([cut("Withheld", "refusal"), "Allowed."], "Allowed."),
        ([cut("Before comp", input_tokens=990_000), "<summary>So far.</summary>", "action."], "Before compaction."),
    ]
    async with conversation(door, tmp_path, CLAUDE_CODE_MAX_RETRIES="1") as claude:
        for steps, answer in cases:
            door.model.script(*steps)
            assert turn_result(await claude.ask()) == Answered(answer)


async def test_the_answer_before_a_stop_hook_is_kept(door, tmp_path):
    """anthropics/claude-code#2880: the reply to a Stop hook buried the summary."""
    once = "test -e asked && exit 0; touch asked; echo run the tests >&2; exit 2"
    settings = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": once}]}]}}
    door.model.script("In cart.py.", Blocks("I'll run them.", bash("true")), "The tests pass.")
    async with conversation(door, tmp_path, "--settings", json.dumps(settings)) as claude:
        assert turn_result(await claude.ask()) == Answered("In cart.py.\n\nThe tests pass.")


async def test_each_failure_has_its_own_line_and_only_what_can_pass_is_retried(door, tmp_path):
    """PostHog/code#3394 took a cut stream for a fatal error; link-assistant/hive-mind#1936 retried a usage limit."""
    two_blocks = Blocks("One.", "Two.")
    cases = [
        (Fail(401, f"Received API Key = {KEY}", "authentication_error"), Failed, "fix `ANTHROPIC_API_KEY`"),
        (Fail(400, "This organization has been disabled.", INVALID), Failed, "belongs to is disabled"),
        (Fail(400, "Your credit balance is too low to access the API.", INVALID), Failed, "out of credit"),
        (Fail(402, "Your card was declined", "billing_error"), Failed, "billing problem: Your card was declined."),
        (SPEND_CAP, Failed, "spend limit is reached: You have reached your API usage limits. You will regain access"),
        (Fail(400, "You have reached your specified API usage limits.", INVALID), Failed, "spend limit is reached"),
        (Fail(403, "no access to <!channel>", "permission_error"), Failed, "request: no access to &lt;!channel&gt;."),
        (Fail(404, "model: claude-opus-5", "not_found_error"), Failed, "DREW's key: claude-opus-5. Whoever"),
        (Fail(400, "context_management: Extra inputs are not permitted", INVALID), Failed, "EXPERIMENTAL_BETAS"),
        (Page(200), Failed, 'other than the model API answered: HTTP 200, "Blocked by policy".'),
        (Page(403), Failed, "check `model.base_url`, and any proxy"),
        (Page(502), Later, "overloaded or down (502)"),
        (Fail(429, "Slow down", "rate_limit_error"), Later, "rate-limiting"),
        (OVERLOADED, Later, "overloaded or down (529)"),
        (Break(two_blocks, OVERLOADED, after=4), Later, "broke off"),
        (Break(two_blocks, "end", after=4), Later, "broke off"),
        (Break(two_blocks, "cut"), Later, "Mention me again in a while"),
        (Break(two_blocks, Fail(400, "Output blocked by content filtering policy", INVALID), 4), Failed, "refused"),
        (Fail(400, "messages.1.content.0: image exceeds 5 MB maximum", INVALID), Failed, "an image or a PDF"),
        (TOO_LARGE, Failed, "too large for the model API"),
        (Fail(400, "prompt is too long: 2000000 tokens > 1000000 maximum", INVALID), Failed, "can read at once"),
        (cut("Part", "model_context_window_exceeded"), Failed, "context window filled up"),
        (cut("Part"), Failed, "output limit"),
        (cut("No.", "refusal"), Failed, "refused to answer"),
    ]
    async with conversation(door, tmp_path, "--model", "claude-opus-5") as claude:
        for step, kind, words in cases:
            door.model.default = lambda _, step=step: step
            summary = await claude.ask()
            result = turn_result(summary)
            assert isinstance(result, kind), (step, result)
            failure = result.outage if isinstance(result, Later) else result.failure
            line = to_mrkdwn(words_for(TurnFailed(failure)))
            assert words in line, (step, line)
            assert not any(text in line for text in ("\n", "127.0.0.1", "API Error", "--model"))
            assert KEY not in summary.result.result


async def test_claude_code_retries_no_spend_limit_and_hands_a_long_wait_to_the_engine(door, tmp_path):
    door.model.script(SPEND_CAP, Fail(429, "Slow down", "rate_limit_error", {"retry-after": "300"}))
    async with conversation(door, tmp_path, CLAUDE_CODE_MAX_RETRIES="10") as claude:
        assert isinstance(turn_result(await claude.ask()), Failed)
        assert turn_result(await claude.ask()).outage.retry_after_s == 300
    assert len(door.model.requests) == 2


async def test_the_gateways_own_refusals_are_known_by_their_code(door, tmp_path, monkeypatch):
    async with conversation(door, tmp_path) as claude:
        for refusal, is_spend_cap in ((refusals.SPEND_CAP, True), (refusals.TURN_OVER, False)):
            monkeypatch.setattr(ModelDoor, "serve", AsyncMock(return_value=refusal_response(refusal, "/v1/messages")))
            result = (await claude.ask()).result
            assert result.is_error and model_error_in(result) is None
            assert hit_spend_cap(result) == is_spend_cap


async def test_an_image_that_the_api_rejects_is_dropped_and_the_turn_goes_on(door, tmp_path):
    """anthropics/claude-code#55200: one such image failed every later message."""
    (tmp_path / "a.gif").write_bytes(b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;")
    door.model.script(Use("Read", {"file_path": "a.gif"}))
    rejection = Fail(400, "Could not process image", INVALID)
    door.model.default = lambda request: rejection if has_image(request) else "I could not see it."
    async with conversation(door, tmp_path) as claude:
        assert turn_result(await claude.ask()) == Answered("I could not see it.")
    assert [has_image(request) for request in door.model.requests] == [False, True, False]


def has_image(request):
    return '"type": "image"' in json.dumps(request.body["messages"])
