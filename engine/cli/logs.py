"""`drew logs`. It reads the turn folders, so it needs no engine."""

import asyncio
import itertools
from datetime import datetime
from typing import Annotated

import typer

from drew.paths import Paths, TurnFolder
from drew.slack_text import to_plain
from drew.state import resolve_id
from drew.stream import Assistant, User, parse_event
from drew.text import duration, one_line, quote, usd
from drew.tool_line import tool_line
from engine.archive import Archive
from engine.cli.common import ChatId, ConfigOption, config_from, paths_of, show
from engine.ledger_file import read_record, read_state
from engine.transcript import follow_lines

_POLL_S = 0.1


def logs(
    context: typer.Context,
    chat_id: ChatId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing as the chat goes on.")] = False,
    config: ConfigOption = None,
) -> None:
    """Print a chat's transcript."""
    paths = paths_of(config_from(context, config))
    asyncio.run(_print_chat(paths, resolve_id(chat_id, [*read_state(paths).chats, *Archive(paths).ids()]), follow))


async def _print_chat(paths: Paths, chat_id: str, follow: bool) -> None:
    printed: set[str] = set()

    def print_posts(before: float = float("inf")) -> None:
        for written_at, post in sorted(
            (path.stat().st_mtime, path) for path in paths.local_posts(chat_id).glob("*[0-9]")
        ):
            if written_at < before and post.name not in printed:
                printed.add(post.name)
                show(f"DREW: {to_plain(post.read_text(encoding='utf-8'))}\n")

    for number in itertools.count(1):
        folder = paths.turn(chat_id, number)
        while not (folder.message.exists() or folder.outcome.exists()):
            print_posts()
            if not follow:
                return
            await asyncio.sleep(_POLL_S)
        print_posts(before=(folder.message if folder.message.exists() else folder.outcome).stat().st_mtime)
        await _print_turn(folder, number, follow)


async def _print_turn(folder: TurnFolder, number: int, follow: bool) -> None:
    async def until_settled() -> None:
        while follow and not folder.outcome.exists():
            await asyncio.sleep(_POLL_S)

    show(f"── Turn {number} " + "─" * 50)
    if folder.message.exists():
        show(quote(folder.message.read_text(encoding="utf-8")) + "\n")
    async for lines in follow_lines(folder.transcript, asyncio.create_task(until_settled())):
        for line in lines:
            _print_event(line)
    if record := read_record(folder):
        if record.verdict != "answered":
            show(record.reply)
        for refusal in record.refusals:
            show(f"Refused ({refusal.rule}): {refusal.reason}")
        took, cost = duration(record.ended_at - record.started_at), usd(record.cost_usd, record.cost_estimated)
        show(f"[{record.verdict} at {datetime.fromtimestamp(record.ended_at):%Y-%m-%d %H:%M}, {took}, {cost}]\n")
    else:
        show("[still running]")


def _print_event(line: bytes) -> None:
    event = parse_event(line)
    for block in event.message.blocks if isinstance(event, Assistant | User) else ():
        if block.type == "tool_use":
            show(f"● {tool_line(block)}")
        elif block.type == "tool_result":
            show(f"  {'✗' if block.is_error else '└'} {one_line(block.output, 300) or '(no output)'}")
        elif block.text and isinstance(event, Assistant) and event.from_model:
            show(block.text)
