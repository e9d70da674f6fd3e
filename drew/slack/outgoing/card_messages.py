"""Which message in its thread is each card, as messages are posted, deleted and found again."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from drew.model.chat import Chat
from drew.model.front_ends.card import Card, CardStamp
from drew.slack.threads import thread_of, with_thread


def with_card(chat: Chat, card: Card) -> Chat:
    """Its message may have been deleted during the call that this is the result of."""
    cards = {one.url: one for one in thread_of(chat).cards}
    if card.url in cards and cards[card.url].copy > card.copy:
        return chat
    return with_thread(chat, cards=tuple((cards | {card.url: card}).values()))


def with_write_begun(chat: Chat, card: Card) -> Chat:
    """Noted before the call, so that a card in Slack is ahead of the ledger only if that came from a backup."""
    return with_thread(with_card(chat, replace(card, shown="")), card_writes=thread_of(chat).card_writes + 1)


def deleted(card: Card) -> Card:
    return replace(_next_copy(card), deletions=card.deletions + 1)


def replaced(card: Card) -> Card:
    return replace(_next_copy(card), replaced_ts=card.ts)


def _next_copy(card: Card) -> Card:
    return replace(card, ts="", copy=card.copy + 1, shown="", is_frozen=False)


def without_messages(chat: Chat, gone: Collection[str]) -> Chat:
    for card in thread_of(chat).cards:
        if card.ts and card.ts in gone:
            chat = with_card(chat, deleted(card))
    return chat


def as_found(card: Card, stamps: Sequence[CardStamp]) -> Card:
    """`stamps` are those of the whole thread. The card of a chat that a restore has lost is taken over too."""
    copies = [stamp.card for stamp in stamps if stamp.card.url == card.url and stamp.card.copy >= card.copy]
    if not copies:
        return deleted(card) if card.ts else card
    found = max(copies, key=lambda one: one.copy)
    if found.ts == card.ts:
        return replace(card, shown=found.shown, headline=found.headline)
    return replace(found, repo=card.repo)


def with_cards_found(chat: Chat, stamps: Sequence[CardStamp]) -> Chat:
    known = {stamp.card.url: stamp.card for stamp in stamps} | {card.url: card for card in thread_of(chat).cards}
    writes = max([thread_of(chat).card_writes, *(stamp.write for stamp in stamps)])
    return with_thread(chat, cards=tuple(as_found(card, stamps) for card in known.values()), card_writes=writes)
