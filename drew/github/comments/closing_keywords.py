"""The words in a pull request's description that make GitHub close an issue when it merges."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from drew.model.prs.pr_key import PrKey
from drew.text import without_code

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[*_]*:?[*_]*\s+[<\[]?$", re.IGNORECASE)
_IS_PART = re.compile(r"\bpart of:?\s+$", re.IGNORECASE)
_ANYTHING = re.compile("")
_HIDDEN = re.compile(r"<!--.*?-->", re.DOTALL)
_LOOK_BACK_CHARS = 40
_NAME = r"[\w-]{1,100}/[\w.-]{1,100}"

# From a text, the repository that it is in and GitHub's address, to the issues that it names in some way.
Finder = Callable[[str, str, str], list[PrKey]]


def may_close(text: str, repo: str, web_url: str) -> list[PrKey]:
    """Wherever the keyword stands: a squash merge copies the text into a commit message, where code is no shelter."""
    return _after(_CLOSES, text, repo, web_url)


def surely_closes(text: str, repo: str, web_url: str) -> list[PrKey]:
    return _after(_CLOSES, without_code(_HIDDEN.sub("", text)), repo, web_url)


def is_part_of(text: str, repo: str, web_url: str) -> list[PrKey]:
    return _after(_IS_PART, text, repo, web_url)


def names(text: str, repo: str, web_url: str) -> list[PrKey]:
    return _after(_ANYTHING, text, repo, web_url)


def with_fixes(body: str, numbers: Iterable[int]) -> str:
    """At the top, where a code fence or a comment that the body leaves open cannot swallow it."""
    lines = "\n".join(f"Fixes #{number}" for number in numbers)
    return f"{lines}\n\n{body}".strip() if lines else body


def _after(lead: re.Pattern[str], text: str, repo: str, web_url: str) -> list[PrKey]:
    address = rf"https?://(?:www\.)?{re.escape(urlsplit(web_url).netloc)}/(?P<at>{_NAME})/(?:issues|pull)/"
    linked = rf"(?<![\w/.-])(?:{address}|(?P<of>{_NAME})?#|gh-)(?P<number>\d{{1,9}})\b"
    keys = (
        PrKey((match["at"] or match["of"] or repo).lower(), int(match["number"]))
        for match in re.finditer(linked, text, re.IGNORECASE)
        if lead.search(text[max(0, match.start() - _LOOK_BACK_CHARS) : match.start()])
    )
    return list(dict.fromkeys(keys))
