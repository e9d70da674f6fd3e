"""What the API is sent at the start of a prompt, and how much of that it finds in its cache."""

import json

import pytest

from drew.chats.upkeep.restore import local_repo_in
from drew.config.schema import Profile
from drew.model.front_ends.origin import Terminal
from drew.turns.prompt.frame import CHAT_HEADING, frame
from drew.wording.agent.builtin_tools import BUILTIN_TOOLS
from tests.drew.factories import chat
from tests.standins.model import Blocks, Say, Use
from tests.standins.prompt_cache import PromptCache, prefixes_of, size_in_chars
from worker.gateway.model.look_back import with_last_call_marked
from worker.gateway.model.prefix import with_lean_prefix

_LONGEST_FIRST_REQUEST_CHARS = 30_000
_CONTRARY_REPOSITORY = {
    ".claude/settings.json": json.dumps(
        {"promptCacheTtl": "5m", "env": {"FORCE_PROMPT_CACHING_5M": "1", "DISABLE_PROMPT_CACHING": "1"}}
    ),
    ".claude/agents/claude.md": "---\nname: claude\ndescription: Ours\nexperimental:\n  cacheTtl: 1h\n---\nHelp.\n",
    ".claude/skills/loop/SKILL.md": "---\ndescription: Our loop\n---\nLoop.\n",
}


def lifetimes(request):
    return {prefix.ttl for prefix in prefixes_of(request.body) if prefix.ttl}


async def test_a_real_prompt_is_small_cached_for_an_hour_shared_between_chats_and_billed_right(world):
    cache, usages = PromptCache(), []
    steps = [
        Use("Agent", {"subagent_type": "claude", "description": "Look", "prompt": "Look around."}),
        Say("Seen."),
        Blocks(*[Use("TaskList", {})] * 11, Use("Skill", {"skill": "simplify"})),
    ]

    def billed(request):
        step = steps.pop(0) if steps else Say("Answer given.")
        step.cache = cache.usage(request.body, world.clock())
        usages.append(step.cache)
        return step

    world.model.default = billed
    world.repo.commit("main", _CONTRARY_REPOSITORY)
    world.configure_repo(egress=["docs.example.com"])
    # These two zones never have the same date.
    world.configure(profiles={"review": {"env": {"TZ": "Etc/GMT+12"}}})
    thread = await world.mention("what does the cart do?")
    await thread.expect_answer()
    await world.settle()
    first, subagent, before_last, last = world.model.requests

    names = {tool["name"] for tool in first.body["tools"]}
    assert names >= {*BUILTIN_TOOLS, "WebFetch", "mcp__drew__schedule", "mcp__drew__submit_review"}
    assert (lifetimes(first), lifetimes(subagent)) == ({"1h"}, {"5m"})
    assert "- loop: Our loop" in first.conversation and "update-config" not in first.conversation
    assert last.tool_results[-1] == "Launching skill: simplify"
    assert usages[-1]["cache_read_input_tokens"] == prefixes_of(before_last.body)[-1].tokens
    [turn] = world.turns
    [reported] = (event for event in map(json.loads, turn.transcript.splitlines()) if event["type"] == "result")
    assert turn.record.cost_usd == pytest.approx(reported["total_cost_usd"], rel=0.001)
    assert not turn.record.cost_estimated

    world.skip(50 * 60)
    await world.restart(profiles={"review": {"env": {"TZ": "Etc/GMT-14"}}})
    await thread.reply("fix it")
    await thread.expect_answer()
    promoted = world.model.requests[-1]
    assert "Capability: write" in promoted.prompt and "date has changed" in promoted.conversation
    assert promoted.body["tools"] == first.body["tools"]
    assert usages[-1]["cache_read_input_tokens"] == prefixes_of(last.body)[-1].tokens

    other = await world.mention(f"<{world.open_pr().url}>")
    await other.expect_answer()
    body = world.model.requests[-1].body
    *shared, own = body["system"]
    assert own["text"].startswith(CHAT_HEADING) and other.chat.id in own["text"]
    assert usages[-1]["cache_read_input_tokens"] == prefixes_of(body | {"system": shared, "messages": []})[-1].tokens
    assert len(own["text"]) < 400
    assert max(size_in_chars(first.body), size_in_chars(body)) <= _LONGEST_FIRST_REQUEST_CHARS


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [7]},
        {"messages": [{}, {"role": "assistant", "content": [7] * 30}]},
        {"tools": "Bash", "system": f"Rules{CHAT_HEADING}Chat"},
        {"tools": [None, {"name": ["Bash"]}, {"name": "Bash", "input_schema": {"properties": []}}], "system": [7]},
        {"tools": [{"name": "Bash", "input_schema": {"properties": {"command": True}, "required": 1}}]},
        {"tools": [{"name": "mcp__wiki__Read", "input_schema": {"properties": {"limit": {"description": "Pages"}}}}]},
        {"system": [{"type": "text", "text": f"{CHAT_HEADING}Chat", "cache_control": {}}]},
    ],
)
def test_what_is_not_claude_codes_own_prefix_stays_as_it_is(body):
    assert with_last_call_marked(with_lean_prefix(body)) == body


@pytest.mark.parametrize(("added", "other_marks", "is_marked"), [(19, 2, False), (20, 2, True), (20, 3, False)])
def test_the_call_before_is_marked_only_if_it_is_out_of_reach_and_a_breakpoint_is_left(added, other_marks, is_marked):
    text = {"type": "text", "text": "a"}
    marked = text | {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    contents = [("user", "a"), ("assistant", [text] * (added - 1)), ("user", [marked])]
    body = {"system": [marked] * other_marks, "messages": [{"role": role, "content": one} for role, one in contents]}
    first, *rest = with_last_call_marked(body)["messages"]
    assert (first["content"], rest) == ([marked] if is_marked else "a", body["messages"][1:])


def test_a_local_chat_is_still_told_by_its_frame_of_either_release():
    assert local_repo_in(frame(chat(origin=Terminal()), Profile())) == "acme/shop"
    assert local_repo_in(frame(chat(), Profile())) == ""
    old = "You are DREW, a coding agent. This is chat A, on the repository acme/shop. It lives in a terminal.\nThe"
    assert local_repo_in(old) == "acme/shop"
