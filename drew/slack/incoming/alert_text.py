"""An alert's words: what `match` is tried on, whether it only follows up an alert, and what the agent gets."""

import re

from drew.model.front_ends.slack import SlackMessage
from drew.slack.incoming.blocks import fuller_text
from drew.slack.wire import to_plain

_MOST_CHARS = 8000
_END_CHARS = 2000
# A card's title can come after its pretext and its author.
_TITLE_LINES = 3
_TITLE_CHARS = 200
# Emoji, as characters or codes, and mentions, bullets and quote marks.
_DECORATION = re.compile(r"^(?::[\w+-]{1,60}:|@[\w.-]+|[^\w\[(#\n]|[_ℹ])+", re.MULTILINE)
_PRIORITY = re.compile(r"^\[P\d\] ?", re.IGNORECASE)
_STATES = r"(?:auto-?)?(?:resolved|recovered|ok|closed|(?:un)?acknowledged|acked|snoozed|reassigned)"
_THING = r"(?:alert|incident|issue|problem)"
# As in Alertmanager's and Grafana's "[FIRING:1, RESOLVED:1]", and Datadog's "Re-Triggered:".
_FIRING = re.compile(r"\[?(?:firing|alerting|alarm|(?:re-?)?triggered|warn)\b", re.IGNORECASE)
# As in their "[RESOLVED]" and "[OK]", and Datadog's "[Recovered on {host:a}]".
_STATE_TAG = re.compile(rf"\[{_STATES}(?:[\]:]| on )", re.IGNORECASE)
_STATE_TITLE = re.compile(
    # "Recovered: disk", "Resolved #123" and "Acknowledged by Ada", but not "Resolved addresses are stale".
    rf"{_STATES}_?(?:$| ?[:|(]| ?#\d| [-–—] | by | {_THING} #?\d)"
    # "RECOVERY: web1 is OK" and "Monitor is UP: shop", but not "Recovery: failed".
    r"|(?-i:RECOVERY)\b|monitor is up:"
    # "Incident #123 was resolved"
    rf"|{_THING}(?: #?\S*\d\S*)? (?:is |was |has been )?{_STATES}\b"
    # "CloudWatch Alarm | disk | OK"
    rf"|\w+ (?:alarm|{_THING}) \|.*\| (?:ok|resolved|recovered)(?:$| \|)"
    # "Ada Lovelace acknowledged alert #12"
    rf"|(?:[\w.@'-]+ ){{0,4}}(?:{_STATES}|added (?:a )?note to|took ownership of) (?:the |this )?{_THING}(?: #?\d|$)",
    re.IGNORECASE,
)
_ASKS_FOR_STATE = re.compile(rf"(?:^|[|(\[^]|\b(?!ok|closed))(?:{_STATES}|recovery|is up)\b", re.IGNORECASE)
# PagerDuty's title keeps the alert's own words, such as "[FIRING:1]". Only its circle says that it is resolved.
_PAGERDUTY_RESOLVED = re.compile(r"(?::large_green_circle:|🟢)[ *]*<https://[\w.-]*\bpagerduty\.com/incidents/")


def whole_text(message: SlackMessage) -> str:
    return to_plain("\n".join(filter(None, (message.text, message.quoted))))


def readings_of(message: SlackMessage) -> tuple[str, ...]:
    """As it reads in Slack, then without what decorates the start of each line, then with its markup and addresses."""
    shown = "\n".join(map(_as_shown, (message.text, message.quoted)))
    return shown, _DECORATION.sub("", shown), whole_text(message)


def _as_shown(wire: str) -> str:
    return re.sub("[*`]", "", to_plain(wire, links=False))


def is_follow_up(message: SlackMessage) -> bool:
    """Only a title counts. Further down, "Closed: …" may be the error that the alert is about."""
    for wire in (message.text, message.quoted):
        if _PAGERDUTY_RESOLVED.match(wire):
            return True
        lines = [line.strip() for line in _DECORATION.sub("", _as_shown(wire)).splitlines() if line.strip()]
        for number, line in enumerate(lines[:_TITLE_LINES]):
            title = _PRIORITY.sub("", line[:_TITLE_CHARS])
            if _FIRING.match(title):
                return False
            if _STATE_TAG.match(title) or (number == 0 and _STATE_TITLE.match(title)):
                return True
    return False


def asks_for_follow_ups(pattern: str) -> bool:
    """A pattern with "connection closed" or "not ok" is about the alert, so those two words must stand first."""
    without_escapes = re.sub(r"\\[a-zA-Z]|\(\?\w*:", "|", pattern)
    return bool(_ASKS_FOR_STATE.search(without_escapes))


def text_for_agent(message: SlackMessage) -> str:
    """Many bots put the title in both the text and the card."""
    return shortened(to_plain(fuller_text(shortened(message.text), shortened(message.quoted))))


def shortened(text: str) -> str:
    """The end stays, since a stack trace ends with its cause."""
    if len(text) <= _MOST_CHARS:
        return text
    gap = "\n[The middle is left out for length.]\n"
    return text[: _MOST_CHARS - _END_CHARS - len(gap)] + gap + text[-_END_CHARS:]
