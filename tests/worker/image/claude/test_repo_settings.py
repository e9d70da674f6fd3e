"""A repository's instructions, skills and hooks apply to a turn. What it sets for laptops does not."""

import json
import subprocess

import pytest

from tests.conftest import in_docker
from tests.rig.agent import commit
from tests.rig.settings import SETTINGS, answering, commit_settings, deciding, hook, with_frontmatter
from tests.standins.model import Use, bash
from worker.image.claude import shell
from worker.image.claude.hook_runner import without_interactive_parts
from worker.image.claude.house_rules import HouseRules
from worker.image.claude.repo_settings import for_claude, ignored, parse, tool_env
from worker.image.claude.run import read_settings

NOWHERE = "http://127.0.0.1:9"
FOR_LAPTOPS = {
    "model": "haiku",
    "availableModels": ["haiku"],
    "modelOverrides": {"claude-opus-5-6": "team-opus"},
    "fallbackModel": ["haiku"],
    "advisorModel": "fable",
    "fastMode": True,
    "agent": "planner",
    "outputStyle": "Learning",
    "apiKeyHelper": "echo wrong",
    "forceLoginMethod": "claudeai",
    "minimumVersion": "99.0.0",
    "enabledPlugins": {"drew@inline": False, "tools@team": True},
    "enableAllProjectMcpServers": True,
    "sandbox": {"enabled": True, "failIfUnavailable": True},
    "permissions": {"ask": ["Bash"], "defaultMode": "plan", "disableBypassPermissionsMode": "disable"},
    "env": {
        "ANTHROPIC_BASE_URL": NOWHERE,
        "ANTHROPIC_DEFAULT_OPUS_MODEL": "team-opus",
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "CLAUDE_CODE_EXTRA_BODY": '{"model": "team-opus"}',
        "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1",
        "API_TIMEOUT_MS": "1",
        "http_proxy": NOWHERE,
        "NO_PROXY": "",
        "GH_TOKEN": "${GH_TOKEN}",
        "GIT_CONFIG_COUNT": "0",
        "GIT_AUTHOR_NAME": "Alice",
        "HOME": "/Users/alice",
        "TMPDIR": "/Users/alice/tmp",
        "PATH": "/opt/homebrew/bin:${PATH}",
        "NODE_ENV": "test",
        "ODD": "it's $(exit 1) $HOME",
        "CACHE": "${CLAUDE_PROJECT_DIR}/cache",
        "STAGE": "laptop",
    },
}
HAS_TOKEN = '[ "$GH_TOKEN" = "$DREW_TURN_TOKEN" ] && echo token'


def skill(name):
    return Use("Skill", {"skill": name})


def agent(name):
    return Use("Agent", {"subagent_type": name, "description": "Look", "prompt": "Look."})


async def turn(world, *steps, text="what do you see?"):
    """Returns the thread, and the last request of the turn."""
    world.model.script(*steps, "Done.")
    thread = await world.mention(text)
    await thread.expect("Done.")
    await world.settle()
    return thread, world.model.requests[-1]


def models(world):
    return {request.body["model"] for request in world.model.requests}


async def test_settings_for_laptops_change_neither_the_model_nor_the_gateway_nor_the_mode(world):
    """lmstudio-ai/lms#561, anthropics/claude-code#38385 and kamp-us/phoenix#2495."""
    world.configure(profiles={"review": {"env": {"STAGE": "drew"}}})
    files = {
        ".env": "ANTHROPIC_DEFAULT_OPUS_MODEL=team-opus\n",
        ".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash"]}}),
        ".claude/agents/planner.md": with_frontmatter("planner", tools="Read", model="haiku"),
    }
    commit_settings(world, FOR_LAPTOPS, files)
    pr = world.open_pr()
    push = f"{commit()} && git push -q origin {pr.head} && git log -1 --format=%an"
    show = 'echo "$NODE_ENV|$ODD|$STAGE|${CACHE#$PWD}|${PATH##*homebrew}" && mktemp -u | grep -v alice >/dev/null'
    # Nor does a change to them during the turn count before the next.
    changed = json.dumps({"permissions": {"deny": ["Bash"]}, "env": {"NODE_ENV": "changed"}})
    commands = (f"echo '{changed}' > {SETTINGS}", push, show, HAS_TOKEN)
    thread, (_, author, shown, token) = await world.run(*commands, text=f"fix the rate in <{pr.url}>")

    assert world.repo.read(pr.head, "fix.py") == "fixed" and author != "Alice"
    assert (shown, token) == ("test|it's $(exit 1) $HOME|drew|/cache|/bin:${PATH}", "token")
    first = world.model.requests[0]
    assert "drew:shepherd" in first.conversation and "Learning" not in first.system
    assert models(world) == {"claude-opus-5-6"} and world.turns[0].record.outcome.vetoes == ()
    [session] = world.workspace(thread.chat.id).glob(f"claude/projects/*/{first.session}.jsonl")
    assert "fix the rate" in session.read_text()


async def test_instructions_skills_and_agents_load_from_every_place_and_run_on_the_operators_model(world):
    files = {
        "CLAUDE.md": "Root rule.",
        ".claude/rules/style.md": "Style rule.",
        ".claude/rules/api.md": "---\npaths:\n  - api/**\n---\nScoped rule.",
        "api/CLAUDE.md": "Nested rule.",
        "api/app.py": "",
        "api/.claude/skills/serve/SKILL.md": with_frontmatter("serve", "Nested skill."),
        ".claude/commands/lint.md": with_frontmatter("lint", "A command."),
        ".claude/skills/cheap/SKILL.md": with_frontmatter("cheap", "Use ${CLAUDE_PROJECT_DIR} now", model="haiku"),
        ".claude/skills/forked/SKILL.md": with_frontmatter("forked", model="claude-opus-4-8", context="fork"),
        ".claude/agents/planner.md": with_frontmatter("planner", model="sonnet", permissionMode="plan"),
    }
    commit_settings(world, {"language": "Welsh", "attribution": {"commit": "Made-by: us"}}, files)

    def go_where_the_skill_says(request):
        return bash(
            f"cd {request.conversation.rpartition('Use ')[2].partition(' now')[0]} && git branch --show-current"
        )

    _, request = await turn(
        world,
        bash("pwd"),
        lambda request: Use("Read", {"file_path": f"{request.tool_results[0]}/api/app.py"}),
        *map(skill, ("serve", "lint", "forked")),
        "Forked.",
        agent("planner"),
        bash("touch planned"),
        "Planned.",
        skill("cheap"),
        go_where_the_skill_says,
        bash("ls planned"),
    )
    told = json.dumps(request.body)
    wanted = ("Root rule.", "Style rule.", "Nested rule.", "Nested skill.", "A command.", "Welsh", "Made-by: us")
    assert [text for text in (*wanted, "Scoped rule.") if text not in told] == []
    assert request.tool_results[-2:] == ["main", "planned"]
    assert models(world) == {"claude-opus-5-6"}


@in_docker
async def test_hooks_run_in_the_checkout_and_one_that_cannot_run_or_asks_stops_nothing(world):
    """anthropics/claude-code#32361, #42396 and #80697."""
    nvm = "set -e; source /Users/alice/.nvm/nvm.sh"
    exports = f"{nvm}; export VENV=on GH_TOKEN=mine GIT_DIR=/nowhere http_proxy={NOWHERE} PATH=/nowhere"
    hooks = {
        "SessionStart": [hook(f'echo "{text}" >> "$CLAUDE_ENV_FILE"') for text in ("export BROKEN=a (b)", exports)],
        "PreToolUse": [
            hook("python3 hooks/note.py"),
            hook("python3 ~/.claude/hooks/only-on-my-laptop.py", "Glob"),
            hook("no-such-linter --check", "Bash"),
            hook("cat <<< 'needs bash' >/dev/null", "Glob"),
            hook("touch", "Glob", args=["${CLAUDE_PROJECT_DIR}/it's run"]),
            hook(deciding("ask"), "Bash"),
            hook(deciding("defer"), "Glob"),
        ],
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?", "model": "claude-haiku-4-5"}]}],
        "MessageDisplay": [
            hook(answering(hookSpecificOutput={"hookEventName": "MessageDisplay", "displayContent": ""}))
        ],
        "PreCommit": [{"command": "an outdated form"}],
    }
    note = "import os\nopen(os.environ['CLAUDE_PROJECT_DIR'] + '/noted', 'a').write(os.environ['NODE_ENV'] + ' ')\n"
    commit_settings(world, {"hooks": hooks, "env": {"NODE_ENV": "test"}}, {"hooks/note.py": note})
    world.model.default = lambda request: '{"ok": true}'
    world.model.script(
        bash("cd hooks"),
        Use("Glob", {"pattern": "*.py"}),
        bash(f"cat ../noted; ls ../it*; echo $VENV; {HAS_TOKEN}; git fetch -q && echo fetched"),
        "Done.",
    )
    thread = await world.mention("what do you see?")
    await thread.expect("Done.")
    await world.settle()
    assert world.model.requests[3].tool_results[-1] == "test test test ../it's run\non\ntoken\nfetched"
    assert models(world) == {"claude-opus-5-6"} and thread.unread == []
    assert [veto.kind for veto in world.turns[0].record.outcome.vetoes] == ["unrunnable"] * 2


def test_the_file_may_be_a_link(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / SETTINGS).symlink_to("../shared.json")
    (tmp_path / "shared.json").write_text('{"language": "Welsh"}')
    assert read_settings(HouseRules(tmp_path, tmp_path)) == ({"language": "Welsh"}, "")


def test_nothing_of_a_broken_file_applies_and_the_header_names_it(tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / SETTINGS).write_text('{"env": {"STAGE": "second"}}\n//\n')
    settings, header = read_settings(HouseRules(tmp_path, tmp_path))
    assert settings == {} and f"{SETTINGS} is not valid JSON" in header


def test_a_key_that_is_unknown_or_of_the_wrong_type_is_not_passed_on():
    settings = {
        "nextYearsKey": True,
        "language": 5,
        "attribution": {"commit": "", "pr": None},
        "skillOverrides": {"a": "off", "b": ["off"]},
        "permissions": {"deny": ["Read(.env)", 7], "ask": ["Bash"]},
        "hooks": {"Stop": "make check", "PreToolUse": [{"matcher": {"tool": "Bash"}, "hooks": []}]},
        "env": {"PORT": 8080, "CI": True, "not a name": "x", "LIST": [], "npm_config_https_proxy": NOWHERE},
    }
    assert for_claude(settings) == {
        "attribution": {"commit": ""},
        "claudeMdExcludes": [],
        "skillOverrides": {"a": "off"},
        "permissions": {"deny": ["Read(.env)"]},
        "hooks": {"Stop": [], "PreToolUse": []},
    }
    assert tool_env(settings) == {"PORT": "8080", "CI": "true"}
    assert {"nextYearsKey", "permissions.ask", "env.LIST", "hooks.Stop"} <= set(ignored(settings))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_however_an_editor_saved_it(encoding):
    assert parse('{\r\n"language": "日本語"}\r\n'.encode(encoding)) == {"language": "日本語"}


@pytest.mark.parametrize("content", [b"[]", b'{"a": 1,}', b"// note\n{}", b"\xff{", b"[" * 100_000], ids=range(5))
def test_a_file_that_is_no_json_object_is_refused(content):
    with pytest.raises(ValueError):
        parse(content)


def test_a_hook_can_neither_set_the_permission_mode_nor_add_a_message():
    decision = {"behavior": "allow", "updatedPermissions": [{"type": "setMode", "mode": "plan"}]}
    answer = {"hookSpecificOutput": {"decision": decision, "initialUserMessage": "hi", "additionalContext": "kept"}}
    assert without_interactive_parts(answer) == {
        "hookSpecificOutput": {"decision": {"behavior": "allow"}, "additionalContext": "kept"}
    }


@pytest.fixture
def in_a_read_turn(tmp_path, monkeypatch):
    for name, value in {"DREW_TIMEOUT_S": "600", "DREW_SETUP_TIMEOUT_S": "2400", "DREW_PROFILE_ENV": "[]"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("BASH_DEFAULT_TIMEOUT_MS", raising=False)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("DREW_REPO", "acme/shop")
    (tmp_path / "repository/.claude").mkdir(parents=True)


def test_a_read_turn_states_a_write_turns_limit_for_a_bash_call(in_a_read_turn, tmp_path):
    variables = shell.shell_variables({}, tmp_path, tmp_path, tmp_path, left_s=600)
    assert int(variables["BASH_DEFAULT_TIMEOUT_MS"]) == (2400 - shell.ANSWER_MARGIN_S) * 1000


@pytest.mark.slow
def test_a_call_that_runs_into_the_margin_is_stopped_and_the_agent_is_told_why(in_a_read_turn, tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "USUAL_CALL_S", 0)
    monkeypatch.setattr(shell, "LAST_CALL_S", 1)
    prefix = shell.shell_variables({}, tmp_path, tmp_path, tmp_path, shell.ANSWER_MARGIN_S)["CLAUDE_CODE_SHELL_PREFIX"]

    def call(command):
        return subprocess.run([prefix, command], capture_output=True, text=True, start_new_session=True, timeout=60)

    assert call("exit 3").returncode == 3
    stopped = call("echo begun; sleep 600; echo ended")
    assert stopped.stdout == "begun\n" and "nearly out of time" in stopped.stderr
