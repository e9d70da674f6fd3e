"""Files in and out, and the progress message."""

from collections.abc import Sequence

from drew.attachments import MOST_FILES
from drew.mrkdwn import escape
from drew.text import duration, one_line

NO_SCOPE = "Slack sent a login page instead. The app needs the scope `files:read`, and then a reinstall."
ELSEWHERE = "It is not stored in Slack."
TOO_LARGE = "It is over 25 MB."
WHOLE_ANSWER = "That is the start of a long answer. The whole of it is in this file."


def _names(names: Sequence[str]) -> str:
    return ", ".join(escape(one_line(name, 60)) for name in names[:5]) + " and more" * (len(names) > 5)


def over_limits(names: Sequence[str]) -> str:
    return f"I take {MOST_FILES} files of 25 MB a message at most, so I left out {_names(names)}."


def not_fetched(name: str, why: str) -> str:
    return f"I could not get {_names([name])}, and go on without it. {why}"


def not_sent(names: Sequence[str]) -> str:
    return f"I can send {MOST_FILES} plain files of 25 MB a turn at most, so I left out {_names(names)}."


def not_uploaded(path: str, why: str) -> str:
    return (
        f"I could not upload a file. {escape(why)} Whoever runs DREW finds it in this chat's folder, at {escape(path)}."
    )


def progress(tool_line: str, elapsed_s: float) -> str:
    """Plain text."""
    return f"Working for {duration(elapsed_s)}" + (f": {tool_line}" if tool_line else "…")
