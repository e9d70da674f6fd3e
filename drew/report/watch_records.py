"""Notes when each watch began, became ready and ended, whichever rule did that."""

from collections.abc import Mapping

from msgspec.structs import replace

from drew.github.snapshot import Snapshot
from drew.model.chat import Chat
from drew.model.history import WatchRecord
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import FIXING, Watch
from drew.report.charges import person_of, usual_person, with_name_of
from drew.text import one_line

_TITLE_CHARS = 80


def all_watches(chat: Chat) -> dict[PrKey, Watch]:
    """A restriction only sets a watch aside."""
    return {watch.key: watch for watch in (*chat.watches, *(chat.restriction.watches if chat.restriction else ()))}


def record_of_older(chat: Chat, watch: Watch) -> WatchRecord:
    """For a watch that was armed before the ledger kept records."""
    return WatchRecord(key=watch.key, person=usual_person(chat), began_at=watch.armed_at, is_partial=True)


def with_watches_recorded(before: Chat | None, chat: Chat, snapshots: Mapping[PrKey, Snapshot], now: float) -> Chat:
    old, new = all_watches(before) if before else {}, all_watches(chat)
    for key in old | new:
        was, watch = old.get(key), new.get(key)
        if was and watch and (was.phase, was.announced) == (watch.phase, watch.announced):
            continue
        if watch and not was and not _open_record(chat, key):
            # A chat that appears with turns behind it was rebuilt or converted.
            is_rebuilt = before is None and chat.turns > 0 and not chat.history.charges
            chat = _with_new_record(chat, watch, is_rebuilt)
        known = _open_record(chat, key)
        record = known or record_of_older(chat, old[key])
        pr = snapshots.get(key)
        record = _advanced(record, watch, now) if watch else _ended(record, chat, pr, now)
        if pr:
            record = replace(record, title=one_line(pr.title, _TITLE_CHARS))
        others = (one for one in chat.history.watches if one is not known)
        chat = replace(chat, history=replace(chat.history, watches=(*others, record)))
    return chat


def _open_record(chat: Chat, key: PrKey) -> WatchRecord | None:
    return next((one for one in chat.history.watches if one.key == key and one.outcome == "open"), None)


def _with_new_record(chat: Chat, watch: Watch, is_partial: bool) -> Chat:
    running = chat.run.messages if chat.run else ()
    # DREW opens a pull request for the turn that runs. Any other is named in the message that has just come.
    messages = running if watch.opened_by_drew else chat.pending
    asked = next((message for message in reversed(messages) if not message.cause), None)
    charges = chat.history.charges
    person = person_of(asked) if asked else charges[-1].person if charges else usual_person(chat)
    if watch.opened_by_drew:
        # The work that led up to it is part of its cost.
        charges = tuple(replace(one, prs=(watch.key,)) if one.could_write and not one.prs else one for one in charges)
    record = WatchRecord(key=watch.key, person=person, began_at=watch.armed_at, is_partial=is_partial)
    history = replace(chat.history, charges=charges, watches=(*chat.history.watches, record))
    return with_name_of(replace(chat, history=history), asked)


def _advanced(record: WatchRecord, watch: Watch, now: float) -> WatchRecord:
    # The phase alone is not enough: a pull request can look ready while the turn that changes it still runs.
    if watch.phase == "ready" and watch.announced.phase == "ready":
        return replace(record, ready_at=record.ready_at or now, is_ready=True)
    if record.is_ready and watch.phase in FIXING:
        return replace(record, relapses=record.relapses + 1, is_ready=False)
    return record


def _ended(record: WatchRecord, chat: Chat, pr: Snapshot | None, now: float) -> WatchRecord:
    work = chat.repos.get(record.key.repo)
    end = next((one for one in reversed(work.ended if work else ()) if one.pr == record.key.number), None)
    if not (end and (end.merged or end.closed)):
        return replace(record, outcome="dropped", ended_at=now)
    # GitHub's own time, since the engine may have been down when it happened.
    ended_at = min(max(pr.closed_at, record.began_at), now) if pr and pr.closed_at else now
    return replace(record, outcome="merged" if end.merged else "closed", ended_at=ended_at)
