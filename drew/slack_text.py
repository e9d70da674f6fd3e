"""Slack's wire text, read as a person typed it."""

import re
from collections.abc import Mapping

_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_USER = re.compile(r"<@([UWB][A-Z0-9]+)(?:\|[^<>]*)?>")
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_QUOTE = re.compile(r"^[ \t]*(?:&gt;|>){3}[\s\S]*|^[ \t]*(?:&gt;|>).*", re.MULTILINE)


def ts_order(ts: str) -> tuple[int, int]:
    """A ts is an id. As a float it loses digits, and as a string it sorts only among those of one width."""
    seconds, _, fraction = ts.partition(".")
    return int(seconds or 0), int(fraction or 0)


def ts_at(time: float) -> str:
    return f"{time:.6f}"


def mentioned(wire: str) -> list[str]:
    return list(dict.fromkeys(_USER.findall(wire)))


def own_words(text: str) -> str:
    """The text without what its author only quotes. A code span leaves a word, so that its sentence stays whole."""
    return _QUOTE.sub("", _CODE.sub(lambda code: "" if code[0].startswith("```") else "`code`", text))


def without_mention(wire: str, user: str) -> str:
    """Drops the mention that addresses the message. One inside a sentence is a word of that sentence, and stays."""
    mention = rf"<@{re.escape(user)}(?:\|[^<>]*)?>"
    return re.sub(rf"^{mention}[ \t]*[:,]?|{mention}(?=[.!?]*$)", "", wire.strip()).strip()


def without_labels(wire: str) -> str:
    return re.sub(r"<(https?://[^<>|]*)\|[^<>]*>", r"<\1>", wire)


def to_plain(wire: str, names: Mapping[str, str] | None = None, links: bool = True) -> str:
    wire = wire if links else re.sub(r"<https?://[^<>|]*\|([^<>]*)>", r"\1", wire)
    # Tokens first: once the entities are decoded, a typed "<" looks like the start of one.
    text = _TOKEN.sub(lambda token: _spelled_out(token[1], token[2] or "", names or {}), wire)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _spelled_out(target: str, label: str, names: Mapping[str, str]) -> str:
    match target[:1]:
        case "@":
            return "@" + (names.get(target[1:]) or label or target[1:])
        case "#":
            return "#" + (label or target[1:])
        case "!":
            return label or "@" + target[1:]
    if not label or label == target:
        return target
    # Slack turns a typed `setup.py` or address into a link and keeps the typed form as its label.
    typed_bare = target in (f"http://{label}", f"mailto:{label}", f"tel:{label}")
    return label if typed_bare else f"{label} ({target})"
