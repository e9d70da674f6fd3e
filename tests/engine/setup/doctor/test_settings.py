"""The doctor says what in a repository's own Claude Code settings would stop the job, and what turns ignore."""

import json
from types import SimpleNamespace

import pytest

from drew.config.schema import Repo
from engine.setup.doctor.settings_checks import check_settings, report_settings
from tests.engine.setup.doctor.machines import report_on_a_turn
from tests.rig.doctor import Report
from tests.rig.repository import Repository
from tests.rig.settings import SETTINGS, commit_settings, hook


def report_on(may_write=True, **settings):
    report = Report()
    report_settings(report, SETTINGS, settings, may_write)
    return report


async def report_on_files(repo, files):
    repo.commit("main", files)
    report = Report()
    await check_settings(report, SimpleNamespace(path=repo.path, repo=Repo(name=repo.name)))
    return report


@pytest.mark.parametrize(
    "rule", ["Bash(git push:*)", "Bash(git push*)", "Bash(git *)", "Bash(git commit *)", "Bash", "S*"]
)
def test_a_deny_rule_that_stops_the_job_fails_and_the_fix_that_it_names_passes(rule):
    [failure] = report_on(permissions={"deny": [rule]}).starting("FAIL")
    assert SETTINGS in failure and 'Move it from "deny" to "ask"' in failure
    assert report_on(permissions={"ask": [rule]}).failures == 0


def test_deny_rules_that_leave_the_job_alone_pass():
    rules = ["Bash(git push --force *)", "Bash(git push origin main)", "Bash(gh pr merge:*)", "Read(.env)", "WebFetch"]
    assert report_on(permissions={"deny": rules}).lines == [
        f"ok    {SETTINGS}: turns apply its 5 deny rules and 0 hooks"
    ]


def test_what_only_may_stop_the_job_is_a_note():
    guard = hook("exit 2", "Bash", **{"if": "Bash(git push *)"})
    report = report_on(permissions={"deny": ["Bash(gh api:*)"]}, hooks={"PreToolUse": [guard]})
    rule, watcher = report.starting("note")
    assert "Bash(gh api:*)" in rule and "DREW_SESSION_ID" in watcher and report.failures == 0
    assert report_on(may_write=False, permissions={"deny": ["Bash(git push:*)"]}).failures == 0


def test_what_turns_ignore_is_listed_without_its_values():
    env = {"ANTHROPIC_API_KEY": "sk-laptop", "NODE_ENV": "test"}
    [note] = report_on(model="haiku", permissions={"ask": ["Bash"]}, env=env).starting("note")
    assert note.endswith(": model, permissions.ask, env.ANTHROPIC_API_KEY.")


async def test_the_file_is_read_from_the_default_branch_through_a_link_and_a_broken_one_is_named(tmp_path):
    repo = Repository(tmp_path)
    assert (await report_on_files(repo, {})).lines == []

    (repo.clone / ".claude").symlink_to("tools/claude")
    denying = "\ufeff" + json.dumps({"permissions": {"deny": ["Bash(git push *)"]}})
    [failure] = (await report_on_files(repo, {"tools/claude/settings.json": denying})).starting("FAIL")
    assert f"{SETTINGS} of acme/shop" in failure and "Bash(git push *)" in failure

    files = {"tools/claude/settings.json": "{\n// ours\n}", "tools/claude/settings.local.json": "{}"}
    local, broken = (await report_on_files(repo, files)).starting("note")
    assert "settings.local.json" in local and "not valid JSON" in broken and "line 2" in broken


async def test_the_doctors_turn_fails_on_a_hook_that_blocks_it_and_names_one_that_cannot_run(world):
    hooks = {"SessionStart": [hook("no-such-tool sync")], "UserPromptSubmit": [hook("echo sign in >&2; exit 2")]}
    commit_settings(world, {"hooks": hooks})
    report = await report_on_a_turn(world)
    [failure] = report.starting("FAIL")
    assert SETTINGS in failure and "blocked this message" in failure and "sign in" in failure
    assert "[DREW]" not in failure
    assert len([note for note in report.starting("note") if "no-such-tool sync" in note and "cannot run" in note]) == 1
