"""The engine's half of `drew export`: the chat's work and session, gathered in its folder."""

import asyncio
import tempfile
from pathlib import Path

from drew.chat import Chat
from drew.errors import DrewError
from drew.protocol import Exported
from drew.turn import WorkspaceId
from engine.ledger import Ledger
from engine.scheduler import Scheduler
from worker.gateway.mirror import Mirror
from worker.runner import Runner
from worker.workspace import remove_tree


async def gather_export(ledger: Ledger, scheduler: Scheduler, runner: Runner, mirror: Mirror, chat: Chat) -> Exported:
    if chat.run or chat.cleaning or chat.id in scheduler.reserved:
        raise DrewError("That chat is at work. Wait for its turn to end, or `drew stop` it.")
    ledger.paths.chat(chat.id).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="export-", dir=ledger.paths.chat(chat.id)))
    try:
        async with scheduler.reserving(chat.id):
            await runner.export(WorkspaceId(chat.id, chat.repo, chat.turns), chat.session_id, chat.saved_work, folder)
        await mirror.refresh()
    except BaseException:
        await asyncio.to_thread(remove_tree, folder)
        raise
    return Exported(str(folder), str(mirror.path), mirror.repo.git_url, chat.branch, chat.session_id)
