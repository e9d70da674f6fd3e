"""A Slack message, from an event or from history, reduced to what DREW uses."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from drew.attachments import Attachment, attachment_from
from drew.chat import Binding
from drew.slack_text import mentioned, own_words
from drew.stored import Stored

Json = Mapping[str, Any]

_SPOKEN_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_SLACK_ITSELF = ("USLACKBOT", "USLACK")


class SlackMessage(Stored, frozen=True, kw_only=True):
    channel: str
    ts: str
    thread_ts: str
    user: str
    text: str
    bot: str = ""
    quoted: str = ""
    files: tuple[Attachment, ...] = ()
    held: bool = False

    @property
    def id(self) -> str:
        return f"{self.channel}:{self.ts}"

    @property
    def binding(self) -> Binding:
        return Binding(self.channel, self.thread_ts)

    @property
    def is_direct(self) -> bool:
        return self.channel.startswith("D")

    def addresses(self, bot_user: str) -> bool:
        return not self.bot and (self.is_direct or bot_user in mentioned(own_words(self.text)))


def from_event(event: Json, bot_user: str) -> SlackMessage | None:
    """The message that an event brings, if it is news."""
    if event.get("type") not in ("message", "app_mention"):
        return None
    channel = event.get("channel", "")
    if event.get("subtype") != "message_changed":
        # An edit also comes as `message_changed`, which alone tells whether the mention is new.
        return None if event.get("edited") else from_history(event, channel)
    before = from_history(event.get("previous_message") or {}, channel)
    return None if before is None or before.addresses(bot_user) else from_history(event.get("message") or {}, channel)


def from_history(raw: Json, channel: str) -> SlackMessage | None:
    if raw.get("subtype") not in _SPOKEN_SUBTYPES or not re.fullmatch(r"[0-9]{1,12}\.[0-9]{1,9}", raw.get("ts", "")):
        return None
    user = raw.get("user", "")
    is_bot = raw.get("bot_id") or not user or user in _SLACK_ITSELF
    return SlackMessage(
        channel=channel,
        ts=raw["ts"],
        thread_ts=raw.get("thread_ts") or raw["ts"],
        user=user,
        text=raw.get("text") or "",
        bot=((raw.get("bot_profile") or {}).get("name") or raw.get("username") or "a bot") if is_bot else "",
        files=tuple(
            attachment_from(file)
            for holder in (raw, *(raw.get("attachments") or ()))
            for file in holder.get("files") or ()
        ),
        quoted="\n\n".join(filter(None, map(_attached_text, raw.get("attachments") or ()))),
    )


def _attached_text(attachment: Json) -> str:
    """A forwarded message, a pasted table, or an integration's card."""
    fields = [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or ()]
    blocks = [_block_text(block) for block in attachment.get("blocks") or ()]
    lines = [attachment.get("pretext"), attachment.get("title"), attachment.get("text"), *fields, *blocks]
    body = "\n".join(filter(None, lines))
    if body and attachment.get("is_msg_unfurl"):
        return f"Forwarded from {attachment.get('author_name') or 'someone'}:\n{body}"
    return body


def _block_text(block: Json) -> str:
    if block.get("type") == "table":
        return "\n".join(" | ".join("".join(_leaves(cell)) for cell in row) for row in block.get("rows") or ())
    return " ".join(_leaves(block))


def _leaves(node: object) -> Iterator[str]:
    match node:
        case {"text": str(text)} | {"type": "link", "url": str(text)}:
            yield text
        case {"type": "raw_number", "value": number}:
            yield str(number)
        case dict():
            yield from _leaves(list(node.values()))
        case list():
            for child in node:
                yield from _leaves(child)
