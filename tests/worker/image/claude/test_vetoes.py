"""A deny rule or a hook that stops the work is named in the thread, with its file."""

import json
import subprocess
import sys
import time

import pytest

from drew.model.turns.veto import Veto, vetoed_steps
from drew.wording.turns.settings import steps_vetoed
from tests.rig.settings import SETTINGS, answering, commit_settings, deciding, hook, with_frontmatter
from tests.standins.model import Fail, Use, bash
from worker.image.claude import hook_runner
from worker.image.claude.vetoes import VetoFinder


async def posts_after(world, *steps):
    world.model.script(*steps)
    thread = await world.mention("what do you see?")
    await world.settle()
    return "\n".join(thread.unread)


def only_for(text, command):
    return f"grep -q '{text}' || exit 0; {command}"


async def test_each_blocked_call_is_named_with_the_file_that_blocked_it(world):
    def guard(word):
        return {"PreToolUse": [hook(only_for(f"echo {word}", f"echo no {word}s >&2; exit 2"), "Bash")]}

    hooks = [
        hook(deciding("deny", "Ask <!channel> first."), **{"if": "Bash(make *)"}),
        hook(only_for("echo later", "test -e tested || exit 2"), "Bash"),
    ]
    files = {
        ".claude/skills/careful/SKILL.md": with_frontmatter("careful", hooks=guard("skill")),
        ".claude/skills/hands-off/SKILL.md": with_frontmatter("hands-off", disallowed_tools="Glob"),
        ".claude/agents/team/checker.md": with_frontmatter("auditor", hooks=guard("agent")),
    }
    deny = ["Bash(git push *)", "Write", "Read(.env)", "Agent(Explore)"]
    commit_settings(world, {"permissions": {"deny": deny}, "hooks": {"PreToolUse": hooks}}, files)
    posts = await posts_after(
        world,
        bash("echo later"),
        Use("Write", {"file_path": "/tmp/unwritten", "content": ""}),
        Use("Agent", {"subagent_type": "auditor", "description": "Look", "prompt": "Look."}),
        bash("echo agent"),
        "Looked.",
        Use("Agent", {"subagent_type": "Explore", "description": "Look", "prompt": "Look."}),
        Use("Skill", {"skill": "careful"}),
        bash("echo skill"),
        Use("Skill", {"skill": "hands-off"}),
        Use("Glob", {"pattern": "*"}),
        *map(bash, ("touch tested", "echo later", "make deploy", "git push origin main")),
        "Done.",
    )
    assert world.turns[0].record.outcome.vetoes == (
        Veto("no_tool", SETTINGS, "Write"),
        Veto("hook", ".claude/agents/team/checker.md", "echo agent", "no agents"),
        Veto("rule", SETTINGS, "Agent Explore"),
        Veto("hook", ".claude/skills/careful/SKILL.md", "echo skill", "no skills"),
        Veto("rule", ".claude/skills/hands-off/SKILL.md", "Glob"),
        Veto("hook", SETTINGS, "make deploy", "Ask <!channel> first."),
        Veto("rule", SETTINGS, "git push origin main", "Bash(git push *)"),
    )
    assert posts.startswith("Done.") and "<!channel>" not in posts
    assert f"The deny rule `Bash(git push *)` in the repository's `{SETTINGS}` blocked `git push origin main`." in posts
    assert "take away these tools: Write." in world.model.requests[0].prompt


async def test_a_hook_that_leaves_no_answer_is_named_and_the_model_is_not_blamed(world):
    """artokun/comfyui-mcp#740."""
    ending = answering(**{"continue": False, "stopReason": "no licence"})
    commit_settings(world, {"hooks": {"PostToolUse": [hook(ending)]}})
    posts = await posts_after(world, bash("ls"), "Done.")
    assert posts.startswith(f"A hook in the repository's `{SETTINGS}` ended this turn") and "`no licence`" in posts
    assert "model" not in posts and "[DREW]" not in posts and world.turns[0].record.result == "failed"


async def test_a_stop_hook_that_is_never_satisfied_is_given_up_and_named_after_the_answer(world):
    commit_settings(world, {"hooks": {"Stop": [hook("command -v no-such-linter || { echo lint first >&2; exit 2; }")]}})
    # A tool call between two refusals resets Claude Code's own count.
    world.model.default = lambda request: bash("true") if len(world.model.requests) % 5 == 0 else "I cannot lint."
    posts = await posts_after(world, "It is in cart.py.")
    assert posts.startswith("It is in cart.py.") and len(world.model.requests) < 15
    assert f"A Stop hook in the repository's `{SETTINGS}` kept refusing" in posts and "`lint first`" in posts


async def test_a_hook_cannot_keep_a_full_session_from_being_compacted(world):
    commit_settings(world, {"hooks": {"PreCompact": [hook("touch ran; exit 2")]}})
    too_long = Fail(400, "prompt is too long: 300000 tokens > 200000 maximum", "invalid_request_error")
    world.model.default = lambda request: "Fine."
    assert await posts_after(world, bash("ls"), bash("pwd"), too_long) == "Fine."
    assert len(list(world.paths.root.glob("chats/*/checkout/ran"))) == 1


@pytest.mark.slow
def test_a_hook_that_hangs_gets_a_share_of_the_time_and_is_then_skipped_and_named(tmp_path):
    """vercel/vercel-plugin#129 and os-factory/har#328."""
    command = "sleep 600"

    def run_hook():
        argv = [sys.executable, hook_runner.__file__, tmp_path, str(time.time() + 0.3), command]
        given = json.dumps({"hook_event_name": "PreToolUse"}).encode()
        return subprocess.run(argv, input=given, cwd=tmp_path, env={"CLAUDE_ENV_FILE": "none"}, timeout=60).returncode

    assert (run_hook(), run_hook()) == (1, 0)
    finder = VetoFinder({"hooks": {"PreToolUse": [hook(command)]}}, tmp_path, tmp_path)
    assert [Veto(**veto) for veto in finder.vetoes()] == [Veto("hung", SETTINGS, command)]


def test_a_rule_that_takes_the_shell_away_is_named_though_the_agent_cannot_even_try(tmp_path):
    finder = VetoFinder({"permissions": {"deny": ["Bash(*)", "WebFetch"]}}, tmp_path, tmp_path)
    assert [Veto(**veto) for veto in finder.vetoes()] == [Veto("no_tool", SETTINGS, "Bash")]


def test_many_vetoes_make_one_short_post_that_keeps_the_last():
    post = steps_vetoed(vetoed_steps([Veto("rule", SETTINGS, f"step `{number}`\n{'x' * 500}") for number in range(9)]))
    assert len(post.splitlines()) == 5 and len(post) < 1000
    assert "`step '8' x" in post and "5 earlier steps" in post
