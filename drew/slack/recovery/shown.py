"""What a thread in Slack shows of DREW's own work in it."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.model.front_ends.card import CardStamp
from drew.model.front_ends.origin import Progress, ThreadId
from drew.model.question import Click
from drew.slack.outgoing.buttons import click_shown_in, has_buttons
from drew.slack.outgoing.posts import PROGRESS_ID, delivery_id, packed_receipt, packed_stamp
from drew.slack.recovery.receipts import Receipt, unpacked, unpacked_stamp
from drew.slack.values import Json
from drew.slack.wire import ts_order

_POST_ID = re.compile(r"([0-9A-Z]{26})-([0-9]{1,9})(?:\.[0-9]+)?")
_PROGRESS_ID = re.compile(rf"{PROGRESS_ID}([0-9A-Z]{{26}}):([0-9]{{1,9}})")


class ShownPost(Struct, frozen=True):
    """One message of a chat's post, or a card that was written after the post with this number."""

    chat_id: str
    number: int
    ts: str
    receipt: Receipt | None
    # If it asks a question.
    has_buttons: bool = False
    click: Click | None = None
    # For a card, which write it was.
    card_write: int = 0

    @property
    def post_id(self) -> str:
        return "" if self.card_write else f"{self.chat_id}-{self.number}"


class ShownThread(Struct, frozen=True, kw_only=True):
    id: ThreadId
    posts: tuple[ShownPost, ...]
    # The ids of DREW's other messages. A reply outside any chat has the id of the message that it answers.
    other_ids: frozenset[str]
    # The ts of each message that has DREW's reaction.
    reacted_to: tuple[str, ...]
    # The id of each file that DREW has shared since the last of `posts`, by its name.
    last_files: dict[str, str]
    # By the name of each file that DREW has shared, the ts at which it last did.
    file_times: dict[str, str] = {}
    # By chat, a progress message that was never removed.
    progress: dict[str, Progress]
    # Of each card, with its ts.
    stamps: tuple[CardStamp, ...] = ()

    def posts_of(self, chat_id: str) -> list[ShownPost]:
        return [post for post in self.posts if post.chat_id == chat_id]


def shown_in(thread_id: ThreadId, thread: Sequence[Json], bot_user: str, bot_id: str) -> ShownThread:
    """Anyone can write metadata, so only that of DREW's own messages counts."""
    posts, other_ids = [], set()
    last_files: dict[str, str] = {}
    file_times: dict[str, str] = {}
    progress: dict[str, Progress] = {}
    cards: list[tuple[CardStamp, Json]] = []
    for message in thread:
        is_own = message.get("bot_id") == bot_id
        delivery = delivery_id(message) if is_own else ""
        if post := _POST_ID.fullmatch(delivery):
            receipt, click = unpacked(packed_receipt(message)), click_shown_in(message)
            posts.append(ShownPost(post[1], int(post[2]), message["ts"], receipt, has_buttons(message), click))
            last_files = {}
        elif turn := _PROGRESS_ID.fullmatch(delivery):
            progress[turn[1]] = Progress(int(turn[2]), message["ts"])
        elif is_own and (stamp := unpacked_stamp(packed_stamp(message))):
            cards.append((stamp, message))
        elif delivery:
            other_ids.add(delivery)
        elif is_own or message.get("user") == bot_user:
            shared = {file.get("name", ""): file.get("id", "") for file in message.get("files") or ()}
            last_files |= shared
            file_times |= dict.fromkeys(shared, message["ts"])
    reacted_to = (
        message["ts"]
        for message in thread
        if any(bot_user in (reaction.get("users") or ()) for reaction in message.get("reactions") or ())
    )
    return ShownThread(
        id=thread_id,
        posts=(*posts, *_newest_card(thread, cards, bot_id)),
        other_ids=frozenset(other_ids),
        reacted_to=tuple(reacted_to),
        last_files=last_files,
        file_times=file_times,
        progress=progress,
        stamps=tuple(replace(stamp, card=replace(stamp.card, ts=message["ts"])) for stamp, message in cards),
    )


def _newest_card(thread: Sequence[Json], cards: list[tuple[CardStamp, Json]], bot_id: str) -> list[ShownPost]:
    """The card that has the thread's newest receipt, if no post has. It can be anywhere in the thread."""
    for stamp, card in sorted(cards, key=lambda one: one[0].write, reverse=True):
        if any(one.get("bot_id") == bot_id and is_written_after(one, stamp, card) for one in thread):
            break
        if receipt := unpacked(packed_receipt(card)):
            return [ShownPost(stamp.chat_id, stamp.posts_made, _written_ts(card), receipt, card_write=stamp.write)]
    return []


def is_written_after(message: Json, stamp: CardStamp, card: Json) -> bool:
    """Whether this is a chat's post that is newer than the card. Slack gives an edit's time only to the second."""
    if not (post := _POST_ID.fullmatch(delivery_id(message))):
        return False
    if post[1] == stamp.chat_id:
        return int(post[2]) > stamp.posts_made
    return ts_order(message["ts"]) > ts_order(_written_ts(card))


def _written_ts(card: Json) -> str:
    return str((card.get("edited") or {}).get("ts") or card["ts"])


def settled_by(thread: ShownThread, posts: Sequence[ShownPost]) -> set[str]:
    """The ts of each message that these posts, or a reply outside any chat, show to need nothing more."""
    replied_to = (other.removeprefix(f"{thread.id.channel}:") for other in thread.other_ids)
    settled = {ts for ts in replied_to if re.fullmatch(r"[0-9]+\.[0-9]+", ts)}
    for post in posts:
        if post.receipt:
            half_answered = {ts for ts, name in post.receipt.needs_file.items() if name not in thread.file_times}
            settled.update(set(post.receipt.settled) - half_answered)
        else:
            # All that such a post tells is that DREW took these messages, and spoke afterwards.
            settled.update(ts for ts in thread.reacted_to if ts_order(ts) < ts_order(post.ts))
    return settled


def last_receipt(posts: Sequence[ShownPost]) -> Receipt | None:
    return next((post.receipt for post in reversed(posts) if post.receipt), None)
