"""A Slack message, from an event or from history, reduced to what DREW uses."""

import re

from drew.chats.parsing.struck import standing_words
from drew.model.attachment import Attachment
from drew.model.front_ends.slack import SlackMessage
from drew.slack.incoming.blocks import attachment_text, blocks_text, fuller_text, has_words_of, slack_file_ids
from drew.slack.incoming.files import downloads, file_text
from drew.slack.values import Json
from drew.slack.wire import mentioned
from drew.text import own_words

POST_METADATA_TYPE = "drew_post"
_SPOKEN_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message")
_BOT_SUBTYPES = ("bot_message", "slackbot_response", "huddle_thread", "document_comment_root")
_SLACK_ITSELF = ("USLACKBOT", "USLACK")
# The blocks in which an author speaks. The others, such as a pasted table, are only shown with the message.
_PROSE_BLOCKS = ("rich_text", "section", "markdown", "header")
_APP_SIGNATURE = re.compile(r"\*Sent using\* <@\w+(?:\|[^<>]*)?>\s*\Z")


def is_own(message: SlackMessage, *drew_ids: str) -> bool:
    return message.user in drew_ids or message.bot_id in drew_ids


def addresses(message: SlackMessage, *drew_ids: str) -> bool:
    """`drew_ids` are DREW's user id and bot id: a mention can carry either."""
    if is_own(message, *drew_ids):
        return False
    mentions_drew = any(user in drew_ids for user in mentioned(own_words(message.text)))
    return mentions_drew or (message.is_direct and bool(message.user))


def from_event(event: Json, *drew_ids: str) -> SlackMessage | None:
    """The event's message, if it is new or was just edited to mention DREW."""
    if event.get("type") not in ("message", "app_mention"):
        return None
    channel = event.get("channel", "")
    if event.get("subtype") != "message_changed":
        # An edit also comes as `message_changed`, which alone tells whether the mention is new.
        return None if event.get("edited") else from_history(event, channel)
    before = from_history(event.get("previous_message") or {}, channel)
    if before is None or addresses(before, *drew_ids):
        return None
    return from_history(event.get("message") or {}, channel)


def from_history(raw: Json, channel: str) -> SlackMessage | None:
    is_said = raw.get("subtype") in (*_SPOKEN_SUBTYPES, *_BOT_SUBTYPES)
    if not is_said or not re.fullmatch(r"[0-9]{1,12}\.[0-9]{1,9}", raw.get("ts", "")):
        return None
    user = raw.get("user") or ""
    if user in _SLACK_ITSELF or raw.get("subtype") in _BOT_SUBTYPES:
        user = ""
    app_name = raw.get("username") or (raw.get("bot_profile") or {}).get("name") or "An app"
    cards, blocks = raw.get("attachments") or [], raw.get("blocks") or []
    files = [file for holder in (raw, *cards) for file in holder.get("files") or ()]
    pictures = [Attachment(id=file_id) for file_id in slack_file_ids([blocks, cards])]
    # An app lays its message out in blocks of every type, and their order matters.
    prose = [block for block in blocks if block.get("type") in _PROSE_BLOCKS or not user]
    if blocks and (raw.get("metadata") or {}).get("event_type") == POST_METADATA_TYPE:
        # DREW's text and its blocks say the same. Only the blocks have a table's links and styles.
        has_table = any(block.get("type") == "table" for block in blocks)
        text, beside = blocks_text(blocks) if has_table else raw.get("text") or "", ""
    else:
        text = _own_text(raw.get("text") or "", prose)
        beside = blocks_text(block for block in blocks if block not in prose)
    return SlackMessage(
        channel=channel,
        ts=raw["ts"],
        thread_ts=raw.get("thread_ts") or raw["ts"],
        user=user,
        text=_APP_SIGNATURE.sub("", text).rstrip(),
        bot=app_name if raw.get("bot_id") or not user else "",
        bot_id=raw.get("bot_id") or "",
        files=(*(one for file in files for one in downloads(file)), *pictures),
        quoted="\n\n".join(filter(None, [beside, *map(attachment_text, cards), *map(file_text, files)])),
    )


def is_tombstone(raw: Json) -> bool:
    """What Slack leaves of a deleted message that has replies."""
    return raw.get("subtype") == "tombstone"


def _own_text(text: str, prose: list[Json]) -> str:
    shown = blocks_text(prose)
    # Only the blocks tell for certain which words are quoted, are code or are struck out.
    if has_words_of(shown, text) and not has_words_of(standing_words(shown), standing_words(text)):
        return shown
    return fuller_text(text, shown)
