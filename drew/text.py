"""Small helpers for showing text that came from people or agents."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Nothing is left that a terminal would obey, or that would reorder the text around it."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    line = printable(" ".join(text[: width * 20].split()))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    whole = max(0, round(seconds))
    if whole < 60:
        return f"{whole}s"
    for big, big_unit, small, small_unit in ((86400, "d", 3600, "h"), (3600, "h", 60, "m")):
        if whole >= big:
            rest = whole % big // small
            return f"{whole // big}{big_unit}" + (f" {rest}{small_unit}" if rest else "")
    return f"{whole // 60}m" + (f" {whole % 60}s" if whole % 60 else "")


def usd(amount: float, estimated: bool = False) -> str:
    return f"{'~' if estimated else ''}${amount:,.2f}"
