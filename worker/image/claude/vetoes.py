"""Finds what the repository's deny rules and hooks stopped, and in which file each one is.

Claude Code's stream says what was stopped, and the hook runner's log by which hook. See drew/model/turns/veto.py.
"""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from worker.image.claude.hook_runner import MOST_STOP_REFUSALS, read_log
from worker.image.claude.repo_settings import SETTINGS_FILE, covers_command, denied_tools, deny_rules, hooks

# The exit record has a size limit.
_MOST_VETOES = 12
_LONGEST_TEXT = 200
# A rule on an agent, or on a command in a skill's text, shows only in the words of the error.
_UNMARKED_DENIAL = re.compile(r"Agent type .* denied by permission rule|Shell command permission check .* denied")
_FAILURES = ("hung", "unrunnable")


class VetoFinder:
    def __init__(self, settings: "dict[str, Any]", root: Path, scratch: Path) -> None:
        self._settings, self._root, self._scratch = settings, root, scratch
        self._calls: dict[str, tuple[str, str]] = {}
        # The path and the frontmatter of each skill and agent that this turn has used.
        self._used: dict[str, str] = {}
        self._found: list[dict[str, str]] = []
        self._stop_refusals: list[str] = []

    def read_event(self, event: "dict[str, Any]") -> None:
        for block in _blocks_of(event):
            if block["type"] == "tool_use":
                self._read_call(block)
            elif block["type"] == "tool_result":
                self._read_result(block, event.get("tool_result_meta") or [])
            elif block["type"] == "text" and event.get("hook_feedback", {}).get("event") == "Stop":
                self._stop_refusals.append(block["text"].partition("\n")[2])
        if event.get("prompt_submit_outcome", {}).get("kind", "").endswith("_by_hook"):
            event_name, reason = "UserPromptSubmit", event["prompt_submit_outcome"].get("reason", "")
            self._add_hook("prompt", self._last_objection(event=event_name), event_name, reason)
        elif event.get("terminal_reason") in ("hook_stopped", "tool_deferred"):
            self._add_hook(
                "ended",
                self._last_objection(action="ended") or self._last_objection(event="PostToolBatch"),
                "PreToolUse",
            )

    def vetoes(self) -> "list[dict[str, str]]":
        # Without a shell the agent can neither test nor push, and it cannot even try.
        for tool in denied_tools(self._settings, ["Bash"]):
            self._add("no_tool", SETTINGS_FILE, tool)
        if len(self._stop_refusals) >= MOST_STOP_REFUSALS:
            self._add_hook("loop", self._last_objection(event="Stop"), "Stop", self._stop_refusals[-1])
        for entry in read_log(self._scratch):
            if entry["action"] in _FAILURES:
                file = self._file_of_hook(entry["event"], entry["command"])
                self._add(entry["action"], file, entry["command"], entry["reason"])
        # Hooks that could not run stopped nothing, so they are the first to be left out.
        return sorted(self._found, key=lambda veto: veto["kind"] != "unrunnable")[-_MOST_VETOES:]

    def _read_call(self, block: "dict[str, Any]") -> None:
        tool, inputs = block["name"], block["input"]
        target = next(
            (str(inputs[key]) for key in ("command", "file_path", "skill", "subagent_type") if key in inputs), ""
        )
        short_target = target.removeprefix(f"{Path.cwd()}/")
        subject = target if tool == "Bash" else f"{tool} {short_target}".strip()
        self._calls[block["id"]] = tool, subject
        name = target.rpartition(":")[2].lstrip("/")
        if tool == "Skill":
            paths = [self._root / f".claude/skills/{name}/SKILL.md", self._root / f".claude/commands/{name}.md"]
            self._used.update(_frontmatters(paths))
        elif tool == "Agent":
            # An agent's name is in its frontmatter, and need not be its file's.
            agents = _frontmatters((self._root / ".claude/agents").rglob("*.md"))
            self._used.update({file: text for file, text in agents.items() if name in _words_of(text, "name")})

    def _read_result(self, block: "dict[str, Any]", metas: "list[dict[str, Any]]") -> None:
        call = block["tool_use_id"]
        tool, subject = self._calls.pop(call, ("", ""))
        meta = next((meta for meta in metas if meta.get("id") == call), {})
        error = str(block.get("content", "")) if block.get("is_error") else ""
        if meta.get("refused_by") == "hook":
            self._add_hook(
                "hook", self._last_objection(call=call), "PreToolUse", error.split(" hook error: ", 1)[-1], subject
            )
        elif meta.get("refused_by") == "rule" or (tool in ("Agent", "Skill") and _UNMARKED_DENIAL.match(error)):
            self._add_rule(tool, subject)
        elif denied_tools(self._settings, [tool]):
            self._add("no_tool", SETTINGS_FILE, tool)
        elif meta.get("permission_decision", {}).get("decision") == "accept":
            # A hook that wanted something done first, such as the tests, has now let this call through.
            self._found = [veto for veto in self._found if veto["subject"] != _short(subject)]

    def _add_rule(self, tool: str, subject: str) -> None:
        """Works out which rule blocked the call, because Claude Code does not say."""
        rule = next((rule for rule in deny_rules(self._settings) if covers_command(rule, subject)), "")
        skills = [file for file, text in self._used.items() if tool in _words_of(text, "disallowed-tools")]
        self._add("rule", skills[-1] if skills and not rule else SETTINGS_FILE, subject, rule)

    def _last_objection(self, **wanted: str) -> "dict[str, str]":
        """The newest log entry with these values. Only command hooks are logged, and not prompt hooks."""
        objections = (entry for entry in reversed(read_log(self._scratch)) if entry["action"] not in _FAILURES)
        return next((entry for entry in objections if wanted.items() <= entry.items()), {})

    def _add_hook(self, kind: str, logged: "dict[str, str]", event: str, reason: str = "", subject: str = "") -> None:
        file = self._file_of_hook(logged.get("event", event), logged.get("command"))
        self._add(kind, file, subject, logged.get("reason", reason))

    def _file_of_hook(self, event: str, command: "str | None") -> str:
        groups = hooks(self._settings).get(event, [])
        if any(handler.get("command") == command for group in groups for handler in group["hooks"]):
            return SETTINGS_FILE
        # An agent's Stop hook runs as SubagentStop.
        names = {event, event.removeprefix("Subagent")}
        declaring = [file for file, text in self._used.items() if names & set(_words_of(text, "hooks"))]
        # If no file that this turn used declares it, the skill may be one that was loaded in another way.
        skills = _frontmatters(sorted(self._root.glob(".claude/skills/*/SKILL.md")))
        files = {file: self._used[file] for file in declaring} or skills
        quoting = [file for file, text in files.items() if command and command in text]
        return (quoting or declaring or [SETTINGS_FILE])[-1]

    def _add(self, kind: str, file: str, subject: str, reason: str = "") -> None:
        veto = {"kind": kind, "file": _short(file), "subject": _short(subject), "reason": _short(reason)}
        if veto not in self._found:
            self._found.append(veto)


def _blocks_of(event: "dict[str, Any]") -> "list[dict[str, Any]]":
    if event.get("type") not in ("assistant", "user"):
        return []
    content = event["message"]["content"]
    return content if isinstance(content, list) else []


def _short(text: str) -> str:
    """A lone surrogate would make the whole exit record unreadable."""
    return text.strip()[:_LONGEST_TEXT].encode(errors="replace").decode()


def _frontmatters(paths: "Iterable[Path]") -> "dict[str, str]":
    """The frontmatter of each file that has one, by the file's path in the checkout."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            if text.startswith("---"):
                found[os.path.relpath(path.resolve())] = text[3:].partition("\n---")[0]
    return found


def _words_of(frontmatter: str, key: str) -> "list[str]":
    """The words of a key's value, which may be a list over several lines."""
    found = re.search(rf"^{key}:(.*(?:\n[ \t-].*)*)", frontmatter, re.MULTILINE)
    return re.findall(r"\w[\w.-]*", found[1]) if found else []
