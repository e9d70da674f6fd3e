"""Block Kit and attachments, as the wire text that would show the same thing."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from drew.slack.values import Json
from drew.slack.wire import escape

# Where any block or element, of a type known today or not, keeps what it shows. Values, ids and dialogs are not shown.
SHOWN_KEYS = (
    *("hero_image", "title", "subtitle", "label", "text", "alt_text", "body", "description", "details", "output"),
    *("status", "fields", "elements", "child_blocks", "blocks", "tasks", "element", "accessory", "actions", "sources"),
    *("initial_option", "initial_options", "initial_value", "hint", "author_name"),
)
LINK_KEYS = ("url", "title_url", "video_url", "image_url")
_STYLE_MARKERS = (("code", "`"), ("strike", "~"), ("italic", "_"), ("bold", "*"))
_ESCAPED_TOKEN = re.compile(r"&lt;((?:@[UWB]|#C|https?://)\S*?)&gt;")


def blocks_text(blocks: Iterable[object]) -> str:
    return _lines(map(_shown, blocks))


def attachment_text(card: Json) -> str:
    """A forwarded message, a link's preview, a pasted table, or an integration's card."""
    forwarded = [(one.get("message") or {}).get("blocks") for one in card.get("message_blocks") or ()]
    fields = (": ".join(_texts(field, "title", "value")) for field in card.get("fields") or ())
    body = _lines(
        [
            _link(card.get("title_link"), card.get("title")),
            fuller_text(card.get("text") or "", blocks_text(forwarded)),
            *fields,
            blocks_text(card.get("blocks") or ()),
            *map(attachment_text, card.get("attachments") or ()),
        ]
    )
    if card.get("is_msg_unfurl") or card.get("is_share"):
        return _lines([f"Forwarded from {card.get('author_name') or 'someone'}:", body])
    return _lines(
        [
            card.get("pretext"),
            _link(card.get("author_link"), card.get("author_name")),
            body or card.get("fallback"),
            _image("", card["image_url"]) if card.get("image_url") else "",
            blocks_text(card.get("actions") or ()),
            card.get("footer"),
        ]
    )


def fuller_text(text: str, shown: str) -> str:
    """Merges a message's `text` with what its blocks show. Either may be a stub, or repeat the other."""
    if text and has_words_of(text, shown):
        return text
    return shown if has_words_of(shown, text) else _lines([text, shown])


def has_words_of(whole: str, part: str) -> bool:
    """Markup, list markers and the labels of mentions do not count: Slack's two forms of a message differ in those."""
    if part in ("", whole):
        return True
    letters = "".join(_words(whole))
    return all(word in letters for word in _words(part))


def slack_file_ids(node: object) -> Iterator[str]:
    """The files in Slack that image blocks show."""
    match node:
        case {"slack_file": {"id": str(file_id)}}:
            yield file_id
        case {"slack_file": {"url": str(url)}}:
            yield from re.findall(r"[-/](F[A-Z0-9]{6,})/", url)[:1]
        case dict():
            yield from slack_file_ids(list(node.values()))
        case list():
            for child in node:
                yield from slack_file_ids(child)


def _words(wire: str) -> list[str]:
    unlabelled = re.sub(r"(<[@#!][^<>|]*)\|[^<>]*>", r"\1>", wire)
    return re.findall(r"[^\W_]+", re.sub(r"(?m)^[ \t]*\w{1,4}\. |&(?:amp|lt|gt);", " ", unlabelled))


def _lines(parts: Iterable[object]) -> str:
    return "\n".join(str(part).strip("\n") for part in parts if part)


def _texts(node: Json, *keys: str) -> list[str]:
    return [str(node[key]) for key in keys if node.get(key) not in (None, "")]


def _link(url: str | None, label: str | None) -> str:
    if not url:
        return label or ""
    address = escape(url.replace("&amp;", "&")).replace("|", "%7C")
    if label and re.search(r"[<>\n]", label):
        return f"{label} <{address}>"
    return f"<{address}|{label}>" if label else f"<{address}>"


def _image(description: str, url: str) -> str:
    return f"[Image: {' '.join(filter(None, (description, _link(url, ''))))}]"


def _shown(node: Any) -> str:
    match node:
        case str():
            return escape(node)
        case list():
            return blocks_text(node)
        case {"type": "mrkdwn" | "plain_text", "text": str(text)}:
            # Only a mention or a link is markup. Apps often send a bare "<" as it is.
            return re.sub(r"<(?![@#!]|[a-z]+:[^\s<>|]+[|>])", "&lt;", text)
        case {"type": "markdown", "text": str(text)}:
            return _ESCAPED_TOKEN.sub(r"<\1>", escape(text))
        case {"type": "rich_text_section", "elements": list(spans)}:
            return _spans(spans)
        case {"type": "rich_text_quote", "elements": list(spans)}:
            return "\n".join(f"&gt; {line}" for line in _spans(spans).splitlines())
        case {"type": "rich_text_preformatted", "elements": list(spans)}:
            return f"```{''.join(map(_span, spans))}```"
        case {"type": "rich_text_list"}:
            return _list(node)
        case {"rows": list(rows)}:
            cells = ((_shown(cell).replace("\n", " ") for cell in row) for row in rows)
            return _lines([_shown(node.get("caption")), *map(" | ".join, cells)])
        case {"type": "raw_number", "value": number}:
            return str(node.get("text", number))
        case {"type": "image"}:
            return _image(blocks_text([node.get("title"), node.get("alt_text")]), node.get("image_url") or "")
        case {"type": "button" | "workflow_button"}:
            return f"[Button: {_link(node.get('url'), _shown(node.get('text')))}]"
        case {"type": "overflow" | "checkboxes" | "radio_buttons", "options": list(options)}:
            chosen = blocks_text([node.get("initial_option"), node.get("initial_options")])
            return _lines([blocks_text(options), f"Chosen: {chosen}" if chosen else ""])
        case dict():
            links = (_link(url, "") for url in _texts(node, *LINK_KEYS))
            return _lines([blocks_text(node.get(key) for key in SHOWN_KEYS), *links])
    return ""


def _list(node: Json) -> str:
    indent, is_numbered = "    " * (node.get("indent") or 0), node.get("style") == "ordered"
    items = enumerate(node.get("elements") or (), start=1 + (node.get("offset") or 0))
    return "\n".join(indent + (f"{number}. " if is_numbered else "• ") + _shown(item) for number, item in items)


def _spans(spans: Iterable[Json]) -> str:
    def markers(span: Json) -> str:
        return "".join(marker for style, marker in _STYLE_MARKERS if (span.get("style") or {}).get(style))

    return "".join(_styled("".join(map(_span, run)), closing) for closing, run in groupby(spans, markers))


def _styled(text: str, closing: str) -> str:
    if "~" not in closing:
        return f"{closing[::-1]}{text}{closing}"
    # A strike is read as one only if its marks touch its words, on each line.
    return re.sub(r"\S(?:.*\S)?", lambda line: f"{closing[::-1]}{line[0]}{closing}", text)


def _span(span: Json) -> str:
    match span:
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "usergroup", "usergroup_id": group}:
            return f"<!subteam^{group}>"
        case {"type": "broadcast", "range": audience}:
            return f"<!{audience}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    label = next(iter(_texts(span, "text", "fallback", "label", "value", "timestamp", "file_id")), "")
    return _link(span.get("url"), escape(label))
