"""A status card: the one Slack message that shows how a watched pull request stands."""

from drew.model.stored import Stored


class Card(Stored, frozen=True, kw_only=True):
    """What Slack holds. What it should hold is derived from the watch, and is not stored."""

    # The pull request. Its address names the card, since a watch keeps that when its repository is renamed.
    url: str
    pr: int
    # In lower case. Empty in the chat's first repository.
    repo: str = ""
    # How many messages were this card before.
    copy: int = 0
    # Empty if the message may or may not have been posted.
    ts: str = ""
    # Digests of all that it shows, and of its first line. `shown` is empty while an edit is under way.
    shown: str = ""
    headline: str = ""
    deletions: int = 0
    # Slack refused its blocks or its links.
    is_plain: bool = False
    # Slack lets DREW edit it no more.
    is_frozen: bool = False
    # The frozen message that this one replaces, until that is deleted.
    replaced_ts: str = ""


class CardStamp(Stored, frozen=True):
    """Stored in Slack with a card. An edit keeps a message's place in its thread, so this says when it was written."""

    chat_id: str
    card: Card
    # Which of the chat's writes of a card it was, and how many posts the chat had made by then.
    write: int
    posts_made: int
