"""A made-up afternoon, frozen, for the pictures."""

import json
from datetime import UTC, date, datetime, timedelta

from msgspec import Raw, to_builtins
from msgspec.structs import replace

from drew.config.schema import ConfiguredSchedule, Trigger
from drew.control.protocol import GetReport, TurnBegins, TurnEvent
from drew.model.access import Refusal
from drew.model.chat import with_run
from drew.model.health import HealthCheck
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import CheckLink, Head, PhaseDetail, new_watch
from drew.model.routines.routine import LastRun, Routine, Routines
from drew.model.turns.turn import Outcome, TurnRecord
from drew.model.turns.usage import Usage
from drew.turns.claiming import claim
from tests.drew.factories import CONFIG, chat, message, state
from tests.drew.report.story import DAY, HOUR, RED, Story, shop
from tui.link import Link

NOW = datetime(2026, 3, 12, 15).timestamp()


def watch(pr, branch, detail, minutes, **drive):
    since = NOW - minutes * 60
    made = new_watch(PrKey("acme/shop", pr), branch, f"https://github.com/acme/shop/pull/{pr}", NOW - 7200)
    state = replace(made.drive, still_since=since, **drive)
    return replace(
        made, phase=detail.phase, detail=detail, phase_since=since, fingerprint="f", head=Head("4be91c07"), drive=state
    )


def sample(letter, title, who, spend_usd, minutes, *watches, **changes):
    fields = {"capability": "write" if watches else "read", "turns": 2, "watches": watches, **changes}
    made = chat(f"01KKGV7Q{letter}M3T8WZ5C2XHD4RB6N", title=title, requester_name=who, spent_usd=spend_usd, **fields)
    return replace(
        made, updated_at=NOW - minutes * 60, origin=replace(made.origin, link="https://acme.slack.com/archives/C1/p1")
    )


def running(chat, seconds, tokens):
    chat = claim(replace(chat, turns=1), (message(),), chat.capability, NOW - seconds)
    return with_run(chat, usage={"a": Usage("claude-opus-5-6", tokens)})


STUCK = watch(
    412, "drew/retry", PhaseDetail(phase="red", checks=(CheckLink("e2e (chrome)"),)), 47, wakes=3, escalated=("f",)
)
CHATS = [
    sample("A", "retry failed webhooks with backoff", "Bob", 11.42, 12, STUCK),
    sample(
        "B",
        "move sessions to the new store",
        "Alice",
        25.31,
        30,
        watch(398, "alice/store", PhaseDetail(phase="review", names=("bob",)), 190),
    ),
    sample(
        "C",
        "bump the payments client to v5",
        "Dana",
        2.18,
        8,
        watch(415, "drew/pay-v5", PhaseDetail(phase="ready"), 8),
    ),
    running(
        sample(
            "D",
            "the cart total is off by a cent, fix it",
            "Alice",
            1.07,
            0,
            watch(417, "drew/cents", PhaseDetail(phase="comments", names=("bob",)), 2),
            inbox=(message("also check refunds"),),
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
        watch(409, "dana/split-1", PhaseDetail(phase="ci", cause="verdict", names=("claude",)), 6, wakes=1),
        watch(410, "dana/split-2", PhaseDetail(phase="stacked", names=("#409",)), 95),
        repo="acme/billing",
    ),
    sample("G", "what does the export job do on a timeout?", "Alice", 0.44, 140, repo="acme/billing"),
    sample("H", "hello", "Bob", 0.02, 3000, state="done"),
]
BY_DAY = [38.2, 61.9, 0, 0, 44.1, 72.5, 128.4, 56.0, 49.7, 3.1, 0, 66.3, 91.8, 58.6, 83.0, 47.75]
CHECKS = {
    "slack": HealthCheck(True, "connected"),
    "github": HealthCheck(True, "4,712 GraphQL points left this hour"),
    "docker": HealthCheck(True, "Docker 28.2.2, image drew-worker:0d645a97687f"),
    "tick": HealthCheck(True, "last ran 12s ago"),
    "outbox": HealthCheck(True, "0 posts waiting"),
    "turn slots": HealthCheck(True, "2 of 4 in use"),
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

LAST_TURNS = {
    CHATS[0].title: [
        *tool("Bash", {"command": "gh run view --log-failed"}, "…"),
        *tool("Bash", {"command": "npm run e2e -- webhooks"}, "12 passed"),
        said(
            {"type": "text", "text": "`e2e (chrome)` times out at login, on `main` too. **This PR is not the cause.**"}
        ),
    ],
    CHATS[1].title: [said({"type": "text", "text": "Opened #398, and asked Bob for a review."})],
}


# A schedule's times do not follow this machine's zone, so their picture is taken at one moment everywhere.
NOON = datetime(2026, 3, 12, 12, tzinfo=UTC).timestamp()
_ON_SHOP = {"channel": "#eng", "repo": "acme/shop"}
SCHEDULES = (
    ConfiguredSchedule(name="dependencies", cron="0 7 1 * *", prompt="Update what is out of date.", **_ON_SHOP),
    ConfiguredSchedule(
        name="flaky-tests",
        cron="30 2 * * MON-FRI",
        prompt="Find last night's flaky tests and fix the worst.",
        capability="write",
        **_ON_SHOP,
    ),
)
TRIGGERS = (Trigger(on="pr_opened", name="new-prs", prompt="Review it.", capability="comment", **_ON_SHOP),)
ROUTINES = Routines(
    known={
        "schedule:dependencies": Routine(
            paused="failures", runs=5, spent_usd=3.1, last=LastRun(at=NOON - 11 * 86400, result="failed")
        ),
        "schedule:flaky-tests": Routine(
            runs=22, spent_usd=41.8, last=LastRun(at=NOON - 34200, result="answered", cost_usd=2.14)
        ),
        "trigger:new-prs": Routine(runs=130, spent_usd=97.25, last=LastRun(at=NOON - 900, result="answered")),
    }
)


def a_weeks_report():
    people = {"U1": "Alice Moreau", "U2": "Bob [b]Tanaka", "U3": "Chen Wei"}
    titles = ("Round VAT per line", "Retry failed webhooks", "Drop the old cart API", "Cache the price list", "Fix CSV")
    story = Story(people={"U1": "alice"})
    story.now = NOW - 6 * DAY
    for index, title in enumerate(titles):
        person, key = f"U{index % 3 + 1}", PrKey("acme/api" if index % 2 else "acme/shop", 400 + index)
        made = chat(title, key.repo, capability="write", requester=person, requester_name=people[person])
        story.state = story.state.with_chat(made)
        story.route(0.02)
        story.turn(title, 1.2 + index, opens=[key], author=person)
        story.read(title, key, title=title, **RED)
        for _ in range(index % 3):
            story.turn(title, 0.9, author=person)
        story.wait((index + 1) * HOUR)
        story.read(title, key, title=title)
        story.read(title, key, title=title, state=("merged", "merged", "closed", "merged", "open")[index])
    story.state = story.state.with_chat(chat("R", capability="comment"))
    story.turn("R", 0.75, routine="trigger:new-prs", capability="comment", to_review=(shop(398),))
    story.state = story.state.with_chat(chat("Q", requester_name=people["U1"]))
    story.turn("Q", 0.3, capability="read")
    return story.report(datetime(2026, 3, 5, 15).timestamp())


class StagedLink(Link):
    def __init__(self, connected=True, chats=CHATS, now=NOW):
        super().__init__(None)
        self._now = now
        self.connected = self.ever_connected = connected
        self.problem = "No engine is running. Start one with `drew engine`."
        days = {str(date.fromtimestamp(NOW) - timedelta(back)): usd for back, usd in enumerate(reversed(BY_DAY))}
        if connected:
            self.state, self.config, self.checks = (
                state(*chats, spend_by_day=days, routines=ROUTINES),
                replace(CONFIG, schedules=SCHEDULES, triggers=TRIGGERS),
                CHECKS,
            )

    def now(self):
        return self._now

    async def run(self):
        self.on_change()

    async def call(self, request):
        if isinstance(request, GetReport):
            return to_builtins(a_weeks_report())
        return await super().call(request)

    async def transcript(self, request, on_notice):
        if (shown := self.state.chats[request.chat]).run is None:
            on_notice(TurnBegins(0, (message(shown.title, author_name=shown.requester_name),), 0))
            for index, event in enumerate(LAST_TURNS.get(shown.title, ())):
                on_notice(TurnEvent(0, index, Raw(json.dumps(event))))
            return None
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
        return TurnRecord(number=1, messages=(), result="answered", **facts, **costs) if request.turn == 1 else None
