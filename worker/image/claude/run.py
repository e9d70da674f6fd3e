"""Runs Claude Code for one turn, and copies its stream to the transcript."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

from worker.image.checkout.prepare import after_session_start_hook
from worker.image.claude.bundled import agent_deny_rules, skill_overrides
from worker.image.claude.drew_server import write_server_config
from worker.image.claude.feeder import Feeder
from worker.image.claude.house_rules import HouseRules, choose_house_rules
from worker.image.claude.project_root import project_root
from worker.image.claude.repo_settings import SETTINGS_FILE, denied_tools, hooks, parse, tool_env
from worker.image.claude.shell import shell_variables, write_prefix
from worker.image.claude.skills import plugin_with_own_skills
from worker.image.claude.vetoes import VetoFinder
from worker.image.supervisor import LINGER_AFTER_RESULT_S, CannotGoOn, Supervisor, read_back

TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep", "Skill", "Agent")
# With these the agent keeps a task list, which the progress message shows.
TASK_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList", "TaskGet")


def claude_command(root: Path, rules: HouseRules, settings: "dict[str, Any]", scratch: Path) -> "list[str]":
    env = os.environ
    own_hooks = after_session_start_hook() if hooks(settings).get("SessionStart") else {}
    permissions = {"deny": agent_deny_rules(root)}
    own_settings = {
        "cleanupPeriodDays": 3650,
        "hooks": own_hooks,
        "permissions": permissions,
        "skillOverrides": skill_overrides(root, settings),
        **rules.own_settings(),
    }
    web_tools = tuple(filter(None, env.get("DREW_WEB_TOOLS", "").split(",")))
    if web_tools:
        # WebFetch would first ask Anthropic about each host, which the sandbox cannot reach. `egress` decides instead.
        own_settings["skipWebFetchPreflight"] = True
    if repos := env.get("DREW_REPOS_DIR"):
        # Claude Code undoes a `cd` to any other folder. Unlike --add-dir, this loads no configuration from there.
        permissions["additionalDirectories"] = [repos]
    options = {
        "--resume" if env["DREW_SESSION_RESUME"] == "1" else "--session-id": env["DREW_SESSION_ID"],
        "--input-format": "stream-json",
        "--output-format": "stream-json",
        "--model": env["DREW_MODEL"],
        "--max-budget-usd": env["DREW_BUDGET_USD"],
        "--permission-mode": "bypassPermissions",
        "--append-system-prompt-file": env["DREW_SYSTEM_PROMPT_FILE"],
        "--system-prompt-snapshot": "off",
        "--setting-sources": "project",
        "--project-config-root": str(root),
        "--settings": json.dumps(own_settings),
        "--add-dir": str(rules.folder) if rules.is_from_base else "",
        "--plugin-dir": str(plugin_with_own_skills(Path(env["DREW_PLUGIN_DIR"]), rules.folder, scratch)),
        "--tools": ",".join(TOOLS + TASK_TOOLS + web_tools),
    }
    flags = [word for flag, value in options.items() if value for word in (flag, value)]
    servers = filter(None, (env.get("DREW_MCP_CONFIG"), str(write_server_config(scratch))))
    return [env["DREW_CLAUDE"], "-p", "--verbose", "--strict-mcp-config", "--mcp-config", *servers, *flags]


def read_settings(rules: HouseRules) -> "tuple[dict[str, Any], str]":
    """Returns the repository's settings, which hold for the whole turn, and any line about them for the header."""
    file = rules.folder / SETTINGS_FILE
    try:
        settings = parse(file.read_bytes()) if file.is_file() else {}
    except (OSError, ValueError) as error:
        return {}, f"[DREW] {SETTINGS_FILE} is not valid JSON ({error}), so none of its rules or hooks apply.\n"
    if missing := denied_tools(settings, TOOLS):
        return settings, f"[DREW] Deny rules in {SETTINGS_FILE} take away these tools: {', '.join(missing)}.\n"
    return settings, ""


class Transcript:
    """Two threads add lines to it."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def open(self) -> None:
        self._file = self._path.open("ab")

    def add(self, line: bytes) -> None:
        with self._lock:
            self._file.write(line)
            self._file.flush()


def copy_stream(
    source: IO[bytes], transcript: Transcript, supervisor: Supervisor, feeder: Feeder, finder: VetoFinder
) -> None:
    for line in source:
        transcript.add(line)
        # A line of an unexpected shape must not stop the copy.
        with contextlib.suppress(ValueError, AttributeError, LookupError, TypeError, OSError):
            event = json.loads(line)
            if event.get("type") == "result":
                supervisor.result_at = time.monotonic()
            elif event.get("type") in ("assistant", "user") or event.get("state") == "started":
                supervisor.result_at = 0
            feeder.events.put(event)
            finder.read_event(event)


class Claude:
    """Its rules are those of the checkout at the moment when it is made. Once launched, it waits for its message."""

    def __init__(self, supervisor: Supervisor, scratch: Path) -> None:
        self._supervisor, self._scratch = supervisor, scratch
        self._rules = choose_house_rules(supervisor)
        settings, header = read_settings(self._rules)
        self.settings, self._header = self._rules.applied_to(settings), self._rules.header + header
        self._resources = contextlib.ExitStack()
        self._child: subprocess.Popen[bytes] | None = None

    def launch(self) -> None:
        rules, scratch = self._rules, self._scratch
        if rules.is_from_base:
            # Claude Code would take plugins from the unfiltered settings of a folder that is added.
            for file in rules.folder.glob(".claude/settings*.json"):
                file.unlink()
        self._root = self._resources.enter_context(project_root(self._supervisor, rules, self.settings))
        self._stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._transcript = Transcript(Path(os.environ["DREW_OUT_DIR"], "transcript.jsonl"))
        self._feeder = Feeder(Path(os.environ["DREW_CORRECTIONS_FILE"]), self._transcript.add)
        env = {
            # An agent's or a skill's frontmatter may name a model. With this, the operator's is used.
            "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1",
            **os.environ,
            **({"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"} if rules.is_from_base else {}),
            **shell_variables(tool_env(self.settings), self._root, rules.scripts, scratch, self._left_s()),
        }
        self._child = subprocess.Popen(
            claude_command(self._root, rules, self.settings, scratch),
            env=env,
            stdin=self._feeder.claudes_end.fileno(),
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            start_new_session=True,
        )
        self._feeder.claudes_end.close()

    def _left_s(self) -> float:
        return self._supervisor.deadline - time.monotonic()

    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def answer(self, message: str) -> "dict[str, object]":
        """Returns its part of the exit record."""
        assert self._child
        supervisor, feeder = self._supervisor, self._feeder
        # The turn's time may have begun since the launch.
        write_prefix(self._root, self._rules.scripts, self._scratch, self._left_s())
        self._transcript.open()
        threading.Thread(target=feeder.feed, args=(self._header + message,), daemon=True).start()
        finder = VetoFinder(self.settings, self._root, self._scratch)
        copying = (self._child.stdout, self._transcript, supervisor, feeder, finder)
        copier = threading.Thread(target=copy_stream, args=copying, daemon=True)
        copier.start()
        try:
            supervisor.wait(self._child)
            detail = read_back(self._stderr)[-2000:]
            record = {"ending": "exited", "exit_code": self._child.returncode, "detail": detail}
        except CannotGoOn as ended:
            record = {"ending": ended.ending}
        copier.join(LINGER_AFTER_RESULT_S)
        return {**record, "vetoes": finder.vetoes()}

    def close(self) -> None:
        """One that never had its message is killed outright, so it runs no hook and adds nothing to the session."""
        if self._child and self.is_running():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
        self._resources.close()
