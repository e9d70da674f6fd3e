"""Brings a chat up to what its turn folders show. A ledger from a backup can be older than they are."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.inbox import new_chat
from drew.config.schema import DEFAULT_PROFILE, Config
from drew.model.activity import Idle
from drew.model.chat import Chat, with_outbox, with_pending, with_run, with_session, with_watch, with_work_in
from drew.model.front_ends.origin import SlackThread, Terminal
from drew.model.prs.watch import remembered
from drew.model.state import State
from drew.model.turns.turn import TurnRecord
from drew.permissions.budgets.spend import Cost, with_cost_charged, with_day_spend
from drew.turns.non_writers import after_unknown_turn, before_turn, workspace_use
from drew.turns.prompt.frame import CHAT_HEADING
from drew.turns.stages import launched
from drew.turns.steering import as_recorded

_LOCAL_FRAME = re.compile(r"on the repository (\S+)\. It lives in a terminal\.")


class ChatFolder(Struct, frozen=True, kw_only=True):
    """What a chat's folder holds from its running turn on, or else beyond its last turn."""

    newest_turn: int = 0
    records: tuple[TurnRecord, ...] = ()
    # The running turn has a transcript or a record, or had one that was deleted for its age.
    run_has_begun: bool = False
    # The highest number among a local chat's lines.
    newest_post: int = 0


def with_folder_read(state: State, chat: Chat, folder: ChatFolder) -> State:
    """No number of a turn or a post is used again, and each recorded turn is paid for."""
    run, records = chat.run, [record for record in folder.records if record.number > chat.turns]
    own = next((record for record in folder.records if run and record.number == run.number), None)
    if run and own and (not is_record_of(own, chat) or (own.result == "retried" and folder.newest_turn > run.number)):
        chat, records = unclaimed(chat), [own, *records]
        # The day has been charged for some of the run's calls already, and the record has them all.
        state = with_day_spend(state, -min(run.in_day_spend_usd, own.cost_usd), own.ended_at)
    elif folder.run_has_begun:
        # It is settled from what the folder has, and not started over it.
        chat = launched(_with_pushes_of(as_recorded(chat, own), own) if own else chat)
        if run and own and len(own.model_calls) >= len(run.usage):
            # The ledger may have only the calls that the turn had made by the time of the backup.
            usage = {f"recorded {index}": call for index, call in enumerate(own.model_calls)}
            chat = with_run(chat, usage=usage, reservations={})
    for record in records:
        chat = _after_recorded_turn(chat, record)
        state = with_day_spend(state, record.cost_usd, record.ended_at)
    chat = with_outbox(chat, posts_made=max(chat.outbox.posts_made, folder.newest_post))
    if folder.newest_turn > chat.turns:
        if all(record.number != folder.newest_turn for record in records):
            chat = after_unknown_turn(chat)
        chat = replace(chat, turns=folder.newest_turn, workspace=replace(chat.workspace, exists=True))
    return state.with_chat(chat)


def _with_pushes_of(chat: Chat, record: TurnRecord) -> Chat:
    """A pull request that the turn opened after the backup is found by its branch, and gets its watch."""
    for work in chat.repos.values():
        if pushes := record.pushes.get(work.key):
            chat = with_work_in(chat, work.key, pushes=work.pushes | pushes)
    return chat


def is_record_of(record: TurnRecord, chat: Chat) -> bool:
    """Whether it is the record of the turn that the chat is running. Those that the turn took later follow its own."""
    own = [one.id for one in chat.run.messages] if chat.run else []
    return chat.run is not None and [one.id for one in record.messages[: len(own)]] == own


def unclaimed(chat: Chat) -> Chat:
    """The messages of its run wait again."""
    return replace(chat, activity=Idle(), inbox=(*chat.run.messages, *chat.inbox)) if chat.run else chat


def _after_recorded_turn(chat: Chat, record: TurnRecord) -> Chat:
    chat = with_cost_charged(chat, Cost(record.cost_usd, record.cost_estimated))
    if workspace_use(chat, record.messages, record.capability) == "own":
        # What a non-writer's turn left is in the workspace, whatever the ledger remembers.
        chat = before_turn(chat, record.messages, "own")
    if record.result == "retried":
        return chat
    # Whether an answer reached a thread or GitHub, only that place can tell.
    is_in_slack = isinstance(chat.origin, SlackThread)
    over = {one.id for one in record.messages if one.cause or (one.is_from_terminal and not is_in_slack)}
    chat = with_pending(chat, tuple(message for message in chat.pending if message.id not in over))
    for cause in (message.cause for message in record.messages if message.cause):
        if watch := chat.watch(cause.key):
            drive = replace(watch.drive, fired=remembered(watch.drive.fired, cause.fingerprint))
            if cause.kind == "wake" and cause.fingerprint not in drive.woken:
                drive = replace(drive, woken=remembered(drive.woken, cause.fingerprint), wakes=drive.wakes + 1)
            handled = (*watch.handled, *cause.feedback) if record.result == "answered" else watch.handled
            chat = with_watch(chat, replace(watch, drive=drive, handled=handled, due=""))
    if record.result == "answered":
        chat = with_session(chat, id=record.session_id, exists=True, interrupted=False)
    return replace(chat, updated_at=max(chat.updated_at, record.ended_at))


def without_approvals(chat: Chat) -> Chat:
    """An approval may have been used since the ledger was written. The catch-up finds one that still stands."""
    for watch in chat.watches:
        if watch.offer and watch.offer.approved_by:
            chat = with_watch(chat, replace(watch, offer=replace(watch.offer, approved_by="")))
    return chat


def local_repo_in(frame: str) -> str:
    """The repository of the local chat whose frame this is. Empty for any other chat's."""
    # A frame from release 0.1.0 has no heading, and begins with its introduction.
    introduction = frame.rpartition(CHAT_HEADING)[2]
    found = _LOCAL_FRAME.search(introduction.partition("\n")[0])
    return found[1] if found else ""


def lost_local_chat(chat_id: str, repo: str, records: Sequence[TurnRecord], config: Config) -> Chat | None:
    """The chat as it was before its first turn. None if its folder is not enough to make it again."""
    configured = config.find_repo(repo)
    if not configured or not records or not records[0].messages:
        return None
    chat = new_chat(chat_id, records[0].messages[0], Terminal(), configured.name, DEFAULT_PROFILE, config)
    return replace(chat, capability=records[-1].capability)
