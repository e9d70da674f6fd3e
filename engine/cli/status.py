"""`drew status`. It imports no Typer, so that `main` can run it without."""

import asyncio
import sys
import time
from pathlib import Path

import msgspec

from drew.config.digests import digests_of
from drew.config.schema import Config
from drew.control.client import NoEngine, connect
from drew.control.protocol import GetHealth
from drew.host.paths import Paths
from drew.model.activity import BackingOff, Waiting
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread, SlackThread
from drew.model.health import HealthCheck
from drew.permissions.budgets.spend import daily_cap_usd, day_of
from drew.prs.subject import shown_title
from drew.text import duration, one_line, usd
from drew.wording.access import restriction_label
from drew.wording.operator import wait_label
from engine.runtime.terminal import as_table, show
from engine.store.ledger_file import read_state

_MARKS = {True: "ok", False: "DOWN", None: "off"}


def show_status(settings: Config, as_json: bool, show_all: bool, check: bool) -> None:
    paths = Paths(Path(settings.audit_dir))
    health = asyncio.run(_health(settings, paths))
    if check:
        sys.exit(0 if health["engine"].ok else 1)
    state, now = read_state(paths), time.time()
    chats = sorted(state.chats.values(), key=lambda chat: -chat.updated_at)
    today_usd = state.spend_by_day.get(day_of(now), 0)
    if as_json:
        report = {
            "chats": list(map(_as_json, chats)),
            "health": health,
            "spend_today_usd": today_usd,
            "paused": state.paused,
        }
        print(msgspec.json.encode(report).decode())
        return
    show(as_table([[name, _MARKS[one.ok], one.detail] for name, one in health.items()]))
    paused = " (paused)" if state.paused else ""
    estimated_days = {charge.day for chat in chats if chat.budget.is_estimate for charge in chat.history.charges}
    spent = usd(today_usd, day_of(now) in estimated_days)
    show(f"\nSpent today: {spent} of {usd(daily_cap_usd(state, settings, now))}{paused}\n")
    listed = [chat for chat in chats if show_all or chat.state == "active"]
    if listed:
        show(as_table([["ID", "STATE", "ACCESS", "SPEND", "PRS", "TITLE"], *(_row(chat, now) for chat in listed)]))
    else:
        ways = {"Mention DREW in Slack": settings.slack, "Comment /drew on GitHub": settings.github.commands}
        first = next((f"{way}, or run" for way, is_on in ways.items() if is_on), "Run")
        show(f'No active chats. {first} `drew chat --turn "hello"`.')
    if hidden := len(chats) - len(listed):
        show(f"\n{hidden} done, which --all lists.")


async def _health(config: Config, paths: Paths) -> dict[str, HealthCheck]:
    try:
        async with connect(paths.control_socket) as client:
            checks = msgspec.convert(await client.call(GetHealth(config=digests_of(config))), dict[str, HealthCheck])
            return {"engine": HealthCheck(True, f"pid {client.pid}")} | checks
    except NoEngine as absent:
        return {"engine": HealthCheck(None, str(absent))}


def _as_json(chat: Chat) -> dict[str, object]:
    return {
        "id": chat.id,
        "title": chat.title,
        "subject_title": chat.subject_title,
        "repo": chat.repo,
        "repos": [work.name for work in chat.repos.values()],
        "state": chat.state,
        "capability": chat.capability,
        "session_id": chat.session.id,
        "spend_usd": chat.budget.spent_usd,
        "cap_usd": chat.budget.cap_usd,
        "binding": chat.origin.id if isinstance(chat.origin, SlackThread) else None,
        "github": chat.origin.place if isinstance(chat.origin, GitHubThread) else None,
        "parked": chat.outbox.parked,
        "restriction": chat.restriction.reason if chat.restriction else None,
        "running": chat.run is not None,
        "pending": len(chat.pending),
        "watches": [
            {"pr": one.pr, "phase": one.phase, "mode": one.mode, "url": one.url, "repo": chat.repos[one.repo].name}
            for one in chat.watches
        ],
    }


def _doing(chat: Chat, now: float) -> str:
    if chat.restriction and chat.state == "active" and not chat.run:
        return restriction_label(chat.restriction.reason)
    if chat.run and chat.run.put_back:
        return f"waiting: {wait_label(chat.run.put_back.reason)}"
    if chat.run:
        return f"running {duration(now - chat.run.claimed_at)}"
    if chat.outbox.parked:
        return "parked"
    match chat.activity:
        case Waiting(reason):
            return f"waiting: {wait_label(reason)}"
        case BackingOff(told=told):
            return f"waiting: {wait_label(told)}"
    return chat.state


def _row(chat: Chat, now: float) -> list[str]:
    prs = ", ".join(f"{watch.label} {watch.phase or ''}".strip() for watch in chat.watches)
    queued = f" +{len(chat.pending)}" if chat.pending else ""
    return [
        chat.id,
        _doing(chat, now) + queued,
        chat.capability,
        usd(chat.budget.spent_usd, chat.budget.is_estimate),
        prs,
        one_line(shown_title(chat), 50),
    ]
