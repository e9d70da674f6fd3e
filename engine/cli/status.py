"""`drew status`."""

import asyncio
import time
from typing import Annotated

import msgspec
import typer

from drew.chat import Chat
from drew.client import NoEngine, connect
from drew.paths import Paths
from drew.protocol import Check, GetHealth
from drew.spend import daily_cap_usd, day_of
from drew.text import duration, one_line, usd
from engine.cli.common import ConfigOption, config_from, paths_of, show
from engine.ledger_file import read_state

_MARKS = {True: "ok", False: "DOWN", None: "off"}


def status(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with every chat.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="List done chats too.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Print nothing, and fail unless an engine answers.")] = False,
    config: ConfigOption = None,
) -> None:
    """Show chats and health, with or without an engine."""
    settings = config_from(context, config)
    health = asyncio.run(_health(paths_of(settings)))
    if check:
        raise typer.Exit(0 if health["engine"].ok else 1)
    state, now = read_state(paths_of(settings)), time.time()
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
    show(_table([[name, _MARKS[one.ok], one.detail] for name, one in health.items()]))
    show(f"\nSpent today: {usd(today_usd)} of {usd(daily_cap_usd(state, settings, now))}{' (paused)' * state.paused}\n")
    listed = [chat for chat in chats if show_all or chat.state == "active"]
    if listed:
        show(_table([["ID", "STATE", "ACCESS", "SPEND", "PRS", "TITLE"], *(_row(chat, now) for chat in listed)]))
    else:
        show('No active chats. Mention DREW in Slack, or run `drew chat --turn "hello"`.')
    if hidden := len(chats) - len(listed):
        show(f"\n{hidden} done, which --all lists.")


async def _health(paths: Paths) -> dict[str, Check]:
    try:
        async with connect(paths.control_socket) as client:
            checks = msgspec.convert(await client.call(GetHealth()), dict[str, Check])
            return {"engine": Check(True, f"pid {client.pid}")} | checks
    except NoEngine as absent:
        return {"engine": Check(None, str(absent))}


def _as_json(chat: Chat) -> dict[str, object]:
    plain = ("id", "title", "repo", "state", "capability", "session_id", "spend_usd", "cap_usd", "binding", "parked")
    watches = [{"pr": watch.pr, "phase": watch.phase, "mode": watch.mode, "url": watch.url} for watch in chat.watches]
    derived = {"running": chat.run is not None, "pending": len(chat.pending), "watches": watches}
    return {name: getattr(chat, name) for name in plain} | derived


def _row(chat: Chat, now: float) -> list[str]:
    doing = f"running {duration(now - chat.run.claimed_at)}" if chat.run else "parked" if chat.parked else chat.state
    prs = ", ".join(f"#{watch.pr} {watch.phase or ''}".strip() for watch in chat.watches)
    queued = f" +{len(chat.pending)}" if chat.pending else ""
    return [
        chat.id,
        doing + queued,
        chat.capability,
        usd(chat.spend_usd, chat.spend_estimated),
        prs,
        one_line(chat.title, 50),
    ]


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
