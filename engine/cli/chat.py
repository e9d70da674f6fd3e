"""`drew chat`."""

import asyncio
import sys
from typing import Annotated

import msgspec
import typer

from drew.config import Config
from drew.errors import DrewError
from drew.protocol import MAX_TURN_TEXT_BYTES, Notice, Queued, Send, Stop, TurnEvent, TurnReply, check_turn_text
from drew.stream import parse_event
from drew.tool_line import tool_calls, tool_line
from engine.cli.common import ConfigOption, config_from, engine_client, show, tell


def chat(
    context: typer.Context,
    turn: Annotated[str, typer.Option(metavar="TEXT", help="The message. `-` reads it from stdin.")],
    chat_id: Annotated[str | None, typer.Option("--id", help="Continue this chat. Default: start a local one.")] = None,
    repo: Annotated[str, typer.Option(metavar="NAME", help="A new chat's repository. Default: the first.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    config: ConfigOption = None,
) -> None:
    """Run one turn. Tool lines go to stderr, and the answer to stdout."""
    if chat_id is not None and not chat_id.strip():
        raise DrewError("--id is empty. Leave it out to start a new chat.")
    request = Send(text=_text_of(turn), chat=chat_id or "", repo=repo)
    reply = asyncio.run(_run_turn(config_from(context, config), request))
    if as_json:
        print(msgspec.json.encode(reply).decode())
    elif reply.ok:
        show(reply.reply)
    for file in reply.files:
        tell(f"file {file}")
    if not reply.ok:
        raise DrewError(reply.reply)


def _text_of(turn: str) -> str:
    try:
        # One byte past the limit is enough to refuse it, and an endless input is never read to its end.
        data = sys.stdin.buffer.read(MAX_TURN_TEXT_BYTES + 1) if turn == "-" else turn.encode()
        text = data.decode("utf-8-sig", errors="strict" if len(data) <= MAX_TURN_TEXT_BYTES else "replace")
    except UnicodeError:
        raise DrewError("The message is not UTF-8 text.") from None
    check_turn_text(text, len(data))
    return text.replace("\r\n", "\n").strip()


async def _run_turn(config: Config, request: Send) -> TurnReply:
    queued: list[str] = []

    def on_notice(notice: Notice) -> None:
        if isinstance(notice, Queued):
            queued.append(notice.chat)
            tell("\n".join((f"chat {notice.chat}", *notice.lines)))
        elif isinstance(notice, TurnEvent):
            for call in tool_calls(parse_event(bytes(notice.event))):
                tell(f"  {tool_line(call)}")

    async with engine_client(config) as client:
        try:
            return msgspec.convert(await client.call(request, on_notice), TurnReply)
        except asyncio.CancelledError:
            # Ctrl-C. Left alone, the turn would go on spending with nobody to read its answer.
            for chat_id in queued:
                tell(await client.call(Stop(chat=chat_id)))
            raise
