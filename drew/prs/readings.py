"""What the watcher's latest reading of each pull request does to its watch."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config
from drew.github.snapshot import Snapshot
from drew.model.chat import Chat, with_watch
from drew.model.posts.prs import UnreadableCause
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.prs.drive import drive
from drew.prs.observe import observe, with_unreadable
from drew.prs.reminders import with_reviewers_noted


class PrReading(Struct, frozen=True, kw_only=True):
    chat_id: str
    key: PrKey
    # With neither of these, it has not been read yet.
    snapshot: Snapshot | None = None
    trouble: UnreadableCause | None = None
    # The chat's number of turns when the snapshot was asked for, or None if a turn was running.
    turns: int | None = None
    # The snapshot was taken just now.
    is_fresh: bool = False


def with_readings(state: State, readings: Iterable[PrReading], config: Config, now: float) -> State:
    """A reading that would post something or start a turn is left out, unless its snapshot is fresh."""
    chats = dict(state.chats)
    for reading in readings:
        chat = chats[reading.chat_id]
        updated = _with_reading(chat, reading, config, now)
        if updated == chat:
            continue
        if reading.is_fresh or reading.trouble or not _posts_or_starts_turn(chat, updated, reading.key):
            chats[chat.id] = updated
    return replace(state, chats=chats)


def needs_fresh_snapshot(chat: Chat, reading: PrReading, config: Config, now: float) -> bool:
    """A watch is read again after a turn, after an approval, and before it posts or starts a turn."""
    is_outdated = not chat.run and (reading.turns != chat.turns or reading.key in approved(chat))
    return is_outdated or _posts_or_starts_turn(chat, _with_reading(chat, reading, config, now), reading.key)


def became_urgent(before: Chat, after: Chat) -> bool:
    """The end of a turn and an approval are looked into at once, not at the next tick."""
    if after.run:
        return False
    newly_approved = approved(after) - approved(before)
    return before.run is not None or bool(newly_approved)


def approved(chat: Chat) -> set[PrKey]:
    return {watch.key for watch in chat.watches if watch.offer and watch.offer.approved_by}


def turns_unless_running(chat: Chat) -> int | None:
    """The value for `PrReading.turns`."""
    return None if chat.run else chat.turns


def with_judgements_forgotten(chat: Chat) -> Chat:
    """For a starting engine. A turn that was due when the last one stopped waits for a fresh snapshot."""
    for watch in chat.watches:
        if watch.due:
            chat = with_watch(chat, replace(watch, judged_at_turn=-1))
    return chat


def _with_reading(chat: Chat, reading: PrReading, config: Config, now: float) -> Chat:
    if reading.trouble:
        return with_unreadable(chat, reading.key, reading.trouble, config, now)
    if reading.snapshot is None:
        return chat
    is_current = not chat.run and reading.turns == chat.turns
    observed = observe(chat, reading.key, reading.snapshot, is_current, config, now)
    observed = with_reviewers_noted(observed, reading.key, reading.snapshot, now)
    return drive(observed, reading.key, config, now)


def _posts_or_starts_turn(chat: Chat, updated: Chat, key: PrKey) -> bool:
    before, after = chat.watch(key), updated.watch(key)
    has_new_turn_due = bool(before and after and after.due and after.due != before.due)
    # In Slack, most news makes no post, and only changes a card.
    has_news = bool(before and after and (before.announced, before.hands_off) != (after.announced, after.hands_off))
    return has_new_turn_due or has_news or updated.outbox.posts_made != chat.outbox.posts_made
