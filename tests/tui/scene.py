"""A made-up afternoon, frozen, for the pictures."""

import json
from datetime import date, datetime, timedelta

from msgspec import Raw
from msgspec.structs import replace

from drew.chat import Refusal
from drew.prices import Usage
from drew.protocol import Check, TurnBegins, TurnEvent
from drew.schedule import claim
from drew.turn import Outcome, TurnRecord
from drew.watch import Head, new_watch
from tests.drew.factories import CONFIG, chat, message, state
from tui.link import Link

NOW = datetime(2026, 3, 12, 15).timestamp()


def watch(pr, branch, phase, reason, minutes, **drive):
    since = NOW - minutes * 60
    made = new_watch(pr, branch, f"https://github.com/acme/shop/pull/{pr}", NOW - 7200)
    state = replace(made.drive, still_since=since, **drive)
    return replace(
        made, phase=phase, reason=reason, phase_since=since, fingerprint="f", head=Head("4be91c07"), drive=state
    )


def sample(letter, title, who, spend_usd, minutes, *watches, **changes):
    fields = {"capability": "write" if watches else "read", "turns": 2, "watches": watches, **changes}
    made = chat(f"01KKGV7Q{letter}M3T8WZ5C2XHD4RB6N", title=title, requester_name=who, spend_usd=spend_usd, **fields)
    return replace(made, updated_at=NOW - minutes * 60, link="https://acme.slack.com/archives/C1/p1")


def running(chat, seconds, tokens):
    chat = claim(replace(chat, turns=1), (message(),), chat.capability, NOW - seconds)
    return replace(chat, run=replace(chat.run, usage={"a": Usage("claude-opus-5-6", tokens)}))


STUCK = watch(412, "drew/retry", "red", "is red: e2e (chrome) failed", 47, wakes=3, escalated=("f",))
CHATS = [
    sample("A", "retry failed webhooks with backoff", "Bob", 11.42, 12, STUCK),
    sample(
        "B",
        "move sessions to the new store",
        "Alice",
        25.31,
        30,
        watch(398, "alice/store", "review", "is waiting for a review from bob", 190),
    ),
    sample(
        "C",
        "bump the payments client to v5",
        "Dana",
        2.18,
        8,
        watch(415, "drew/pay-v5", "ready", "is ready to merge", 8),
    ),
    running(
        sample(
            "D",
            "the cart total is off by a cent, fix it",
            "Alice",
            1.07,
            0,
            watch(417, "drew/cents", "comments", "has new feedback from bob", 2),
            pending=(message("also check refunds"),),
        ),
        83,
        90_000,
    ),
    running(sample("E", "why is search slow for large catalogues?", "Bob", 0.31, 1), 24, 30_000),
    sample(
        "F",
        "split the invoice module",
        "Dana",
        7.66,
        21,
        watch(409, "dana/split-1", "ci", "is waiting for the verdict of claude on this commit", 6, wakes=1),
        watch(410, "dana/split-2", "stacked", "is stacked on #409, and waits for that to merge", 95),
        repo="acme/billing",
    ),
    sample("G", "what does the export job do on a timeout?", "Alice", 0.44, 140, repo="acme/billing"),
    sample("H", "hello", "Bob", 0.02, 3000, state="done"),
]
BY_DAY = [38.2, 61.9, 0, 0, 44.1, 72.5, 128.4, 56.0, 49.7, 3.1, 0, 66.3, 91.8, 58.6, 83.0, 47.75]
CHECKS = {
    "slack": Check(True, "connected"),
    "github": Check(True, "4,712 GraphQL points left this hour"),
    "docker": Check(True, "Docker 28.2.2, image drew-worker:0d645a97687f"),
    "tick": Check(True, "last ran 12s ago"),
    "outbox": Check(True, "0 posts waiting"),
    "turn slots": Check(True, "2 of 4 in use"),
}


def said(block):
    return {"type": "assistant", "message": {"model": "m", "content": [block]}}


def tool(name, given, output=None, failed=False):
    call = said({"type": "tool_use", "id": str(given), "name": name, "input": given})
    result = {"type": "tool_result", "tool_use_id": str(given), "content": output, "is_error": failed}
    return [call] if output is None else [call, {"type": "user", "message": {"content": [result]}}]


REFUSAL = Refusal("default-branch", "main is the default branch. Push to a drew/ branch and open a PR.")
EDIT = {
    "file_path": "/workspace/cart.py",
    "old_string": "def total(lines):\n    return sum(round(line.gross, 2) for line in lines)",
    "new_string": "def total(lines):\n    return round(sum(line.gross for line in lines), 2)",
}
TURNS = {
    1: (
        message("the cart total is off by a cent, fix it", author_name="Alice"),
        [
            *tool("Grep", {"pattern": "round\\("}, "cart.py:2"),
            *tool("Edit", EDIT, "The file has been updated."),
            *tool("Bash", {"command": "pytest -q"}, "41 passed"),
            *tool(
                "Bash",
                {"command": "git push origin HEAD:main"},
                f"DREW refused this ({REFUSAL.rule}): {REFUSAL.reason}",
                True,
            ),
            *tool("Bash", {"command": "git push origin drew/cents && gh pr create --head drew/cents --fill"}, "ok"),
            said(
                {
                    "type": "text",
                    "text": "**Fixed in #417.** `total` now rounds once.\n\n- `pytest`: 41 passed",
                }
            ),
        ],
    ),
    2: (
        message(
            "Pull request #417 is in the phase `comments`.", "watcher", quoted="bob on cart.py:2: What about refunds?"
        ),
        [
            *tool("Read", {"file_path": "/workspace/refund.py"}, "…"),
            *tool("Bash", {"command": "pytest -q tests/test_refund.py"}),
        ],
    ),
}


class StagedLink(Link):
    def __init__(self, connected=True, chats=CHATS):
        super().__init__(None)
        self.connected = self.ever_connected = connected
        self.problem = "No engine is running. Start one with `drew engine`."
        days = {str(date.fromtimestamp(NOW) - timedelta(back)): usd for back, usd in enumerate(reversed(BY_DAY))}
        if connected:
            self.state, self.config, self.checks = state(*chats, spend_by_day=days), CONFIG, CHECKS

    def now(self):
        return NOW

    async def run(self):
        self.on_change()

    async def transcript(self, request, on_notice):
        opening, events = TURNS[request.turn]
        on_notice(TurnBegins(0, (opening,), 0))
        for index, event in enumerate(events):
            on_notice(TurnEvent(0, index, Raw(json.dumps(event))))
        facts = {
            "capability": "write",
            "session_id": "",
            "resumed": False,
            "started_at": 0,
            "ended_at": 94,
            "reply": "",
        }
        costs = {"cost_usd": 1.07, "cost_estimated": False, "refusals": (REFUSAL,), "outcome": Outcome("exited")}
        return TurnRecord(number=1, messages=(), verdict="answered", **facts, **costs) if request.turn == 1 else None
