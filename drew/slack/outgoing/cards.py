"""What each status card should show, and which are behind. Changes that come close together make one edit."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from drew.model.chat import Chat
from drew.model.front_ends.card import Card, CardStamp
from drew.model.outbox import watched_numbers
from drew.model.posts.prs import PrLink, link_to
from drew.slack.outgoing.posts import CARD_ID, Part, to_mrkdwn, with_footer
from drew.slack.recovery.receipts import packed, receipt_for_card
from drew.slack.threads import thread_of
from drew.slack.values import Json
from drew.slack.wire import escape, to_plain
from drew.text import text_digest
from drew.wording.prs.cards import SUSPENDED, Ending, ended_card, live_card

# Whoever deletes a card this often does not want it.
MOST_DELETIONS = 3


class CardView(Struct, frozen=True):
    """What `card` should show, as lines of mrkdwn."""

    card: Card
    lines: tuple[str, ...]
    is_live: bool
    # Empty in a chat that may be told nothing about its repository.
    footer: str = ""

    @property
    def digest(self) -> str:
        """A card that has ended is not edited again for its footer."""
        return text_digest(repr((self.lines, self.is_live and self.footer)))

    @property
    def headline(self) -> str:
        return text_digest(self.lines[0])

    @property
    def is_due(self) -> bool:
        card = self.card
        if card.replaced_ts:
            return True
        if card.is_frozen:
            # Each change now costs a post, which only a new phase line is worth.
            return card.headline != self.headline
        if card.ts:
            return card.shown != self.digest
        return card.deletions < MOST_DELETIONS if self.is_live else card.shown != self.digest


def views_of(chat: Chat) -> Iterator[CardView]:
    """A watch that has not been read has none, and its card stays as it is."""
    cards = {card.url: card for card in thread_of(chat).cards}
    if chat.restriction and chat.restriction.is_suspension:
        yield from (CardView(card, (SUSPENDED,), is_live=False) for card in cards.values())
        return
    footer = with_footer("", chat.id, watched_numbers(chat)).strip()
    for watch in chat.watches:
        card = cards.pop(watch.url, None)
        if watch.detail and (card or not watch.defers_card):
            card = card or Card(url=watch.url, pr=watch.pr, repo=link_to(watch).repo)
            yield CardView(card, tuple(map(to_mrkdwn, live_card(watch))), True, footer)
    for card in cards.values():
        lines = ended_card(PrLink(card.pr, card.url, card.repo), _ending(chat, card))
        yield CardView(card, tuple(map(to_mrkdwn, lines)), False, footer)


def next_due(chat: Chat) -> CardView | None:
    """Posts go first. That also keeps a card's receipt newer than that of every post before it."""
    if chat.outbox.posts or not (chat.watches or thread_of(chat).cards):
        return None
    return next((view for view in views_of(chat) if view.is_due), None)


def _ending(chat: Chat, card: Card) -> Ending:
    if chat.restriction and any(watch.url == card.url for watch in chat.restriction.watches):
        return "set_aside"
    work = chat.repos.get(card.repo or chat.work.key)
    ended = next((old for old in reversed(work.ended) if old.pr == card.pr), None) if work else None
    if ended and (ended.merged or ended.closed):
        return "merged" if ended.merged else "closed"
    return "dropped"


def as_shown(view: CardView, ts: str) -> Card:
    return replace(view.card, ts=ts, shown=view.digest, headline=view.headline)


def part_for(chat: Chat, view: CardView) -> Part:
    """`chat` has counted this write already."""
    card, thread = view.card, thread_of(chat)
    lines = [escape(to_plain(line, links=False)) for line in view.lines] if card.is_plain else list(view.lines)
    lines += [view.footer] if view.footer else []
    is_suspended = chat.restriction is not None and chat.restriction.is_suspension
    return Part(
        f"{CARD_ID}{thread.id.thread_ts}:{text_digest(card.url)}:{card.copy}",
        "\n".join(lines),
        is_plain=card.is_plain,
        receipt="" if is_suspended else packed(receipt_for_card(chat)),
        stamp=packed(CardStamp(chat.id, as_shown(view, ""), thread.card_writes, chat.outbox.posts_made)),
        blocks=() if card.is_plain else _blocks(lines),
    )


def _blocks(lines: list[str]) -> tuple[Json, ...]:
    def text(mrkdwn: str) -> Json:
        # Without `verbatim`, Slack makes a mention of an "@here" in a title.
        return {"type": "mrkdwn", "text": mrkdwn, "verbatim": True}

    headline, *details = lines
    section: Json = {"type": "section", "text": text(headline)}
    return (section, {"type": "context", "elements": [text("\n".join(details))]}) if details else (section,)
