"""The repositories that a person names in a message.

Only the repositories that the channel reaches are known here, so no answer can reveal that another one exists. A short
name is often an ordinary word or a folder, and `owner/name` looks like a path, so the words around a name decide.
"""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import urlsplit

from msgspec import Struct

from drew.chats.parsing.repo_context import NUMBER_IN, RepoRole, role_in_context
from drew.chats.parsing.routing import route_by_rules
from drew.chats.parsing.struck import standing_words
from drew.model.posts.chats import RepoUnclear

_MOST_UNCLEAR = 3
_LOOK_AROUND_CHARS = 120
# The middle of a longer message is something pasted.
_READ_AT_EACH_END_CHARS = 10_000

# Common names of folders, branches and environments. One of these names a repository only beside the word "repo".
_FOLDER_NAMES = """
    doc docs documentation src source lib test tests e2e script scripts example examples config ci build bin main master
    dev develop staging prod production general readme .github python go java rust node js typescript docker slack git
"""
# Common names of a repository's parts. "In api" names a repository, but "api: …" and "add it to api" do not.
_PART_NAMES = """
    api app apps web www site website ui core common shared utils tools server client backend back-end frontend
    front-end infra deploy data db cli sdk service services packages platform mobile admin auth internal pkg cmd
"""
# Words that describe a repository and do not name it, as in "the same repo".
_DESCRIPTIONS = """
    the a an this that my our your their same whole entire full other another right wrong correct current default main
    git github public private new old first second last original upstream local remote parent root mono actual real
    cloned forked bare empty fresh temp temporary test sample example demo fake dummy target source existing code
"""
_FOLDERS = set(_FOLDER_NAMES.split())
_GENERIC = _FOLDERS | set(_PART_NAMES.split())

_WORD = r"\.?\w(?:[\w.-]{0,98}\w)?"
_NAME = re.compile(rf"(?<![\w/.@#:=~$-])(?P<name>(?:[\w-]{{1,100}}/)?{_WORD})(?P<path>/\S*)?(?![\w#@(=-]|\.\w)")
_SHORT_PR = re.compile(rf"(?<![\w/.@#:=-])({_WORD})(?=#[1-9])")
# "The billing PR 12" may be this repository's pull request about billing.
_NAME_AND_NUMBER = re.compile(
    rf"(?<![\w/.@#:=-])(?<!\bthe )(?<!\bmy )(?<!\bour )({_WORD}) (?:(?:pr|issue) ?#?|#)(?=[1-9]\d*\b)", re.IGNORECASE
)
_NUMBER_WITH_ITS_REPO = (
    re.compile(rf"{NUMBER_IN}(?P<name>(?:[\w-]{{1,100}}/)?{_WORD})"),
    re.compile(rf"(?<![\w/.-])(?P<name>(?:[\w-]{{1,100}}/)?{_WORD}) \((?:pr |issue )?#(?P<number>\d{{1,9}})\)"),
)
_AUTOLINKED = re.compile(rf"http://({_WORD})(?![\w/:-]|\.\w)")
_NAME_IN_QUOTES = re.compile(r"[`\"“']([\w./:@-]{1,300})[`\"”']")
_QUOTED = re.compile(r'"[^"\n]*"|“[^“”\n]*”')
_FILE = re.compile(r"\.(?!git$)[a-z]\w{0,5}$")

_REPO = r"repo(?:s|sitory|sitories)?\b"
_REPO_AFTER = re.compile(rf"(?:(?:,| and|, and) {_WORD})* {_REPO}")
_REPO_BEFORE = re.compile(rf"(?:^|\b(?:in|to|on|for|from|use|and) (?:the )?){_REPO}:? $")
_IN_BEFORE = re.compile(r"\b(?:in|inside|within|across)(?: both)? $|\bprs? (?:against|on|for|to) $")
_FIX_IT_IN = re.compile(r"\b(?:fix|do) (?:it|this|that|the same) in $")
_MOVED_TO = re.compile(r"\b(?:switch|(?:back)?port|apply|add)\b.* to $|\bthe same(?: \w+)? (?:to|for|on) $")
_OPENING = re.compile(r"\W*(?:(?:now|and|also|then|ok|okay|please|hi|hey|over),? )*(?:in|on|for) ")
_LIST_SEPARATOR = re.compile(r",? and |, | ?[&+] ?")
# What can follow a name. Any other word makes it part of a phrase, as in "in billing code".
_NAME_ENDS = re.compile(
    r" ?(?:[,.;:!?)&+\n]|$)| (?:[-–—] |(?:and|or|but|too|also|as|please|pls|then|now|first|instead|so|to|for|with|that|"
    r"which|where|when|why|what|how|is|are|was|does|do|can|could|the|a|an|i|we|it|like|on|by|from|if|because|fix|add|"
    r"remove|rename|update|bump|change|open|make|review|delete)\b)"
)
_HOW_IT_IS_DONE = (
    r"(?: (?:it'?s|it|is|was|we|they|you|do|did|does|done|have|has|what|how|the \w+|that|works|seen)){0,4}"
)
_ONLY_LOOKED_AT = re.compile(
    r"(?:\b(?:(?<!'d )(?<!would )(?<!looks )(?<!seems )like|(?<!well )as|similar to|the way|unlike|based on|to match|"
    rf"according to|compared? (?:it )?(?:to|with)){_HOW_IT_IS_DONE}"
    r"|\b(?:(?:not|don'?t|never|without) (?:touch|chang|modify|edit|push to)\w*(?: anything)?|not|except|leave)"
    r"|\b(?:copy|port|backport|take|borrow|import|use|reuse|bring)\b.* from"
    r"|\b(?:bump|upgrade|pin|calls?|calling|uses|depends? on|see|cf))"
    r"(?: in)?(?: the)? $"
)
_HERE_TOO = re.compile(r"\bhere(?: and|,? as well as) (?:also )?in\b|\band here\b|\b(?:in|and) this repo")


class NamedRepo(Struct, frozen=True):
    # As the config spells it.
    name: str
    # It is only to be looked at, as in "the way acme/billing does it".
    is_reference: bool = False


class Naming(Struct, frozen=True):
    """The repositories that a message names, and what in it could not be tied to exactly one."""

    repos: tuple[NamedRepo, ...] = ()
    unclear: tuple[RepoUnclear, ...] = ()
    # The repository of each number that the message places in one, as "#12 in acme/billing" does.
    repo_by_number: dict[int, str] = {}

    @property
    def targets(self) -> list[str]:
        return [repo.name for repo in self.repos if not repo.is_reference]


def repos_named(text: str, choices: Sequence[str], held: Sequence[str], web_url: str) -> Naming:
    """`choices` are the repositories in reach. `held` are the chat's own, or the channel's default for a new chat.

    A link to a pull request or an issue names nothing here: it is looked up, and brings its repository along.
    """
    words = _plain(text, choices, web_url)
    if len(words) > 2 * _READ_AT_EACH_END_CHARS:
        words = f"{words[:_READ_AT_EACH_END_CHARS]}…\n…{words[-_READ_AT_EACH_END_CHARS:]}"
    is_reference: dict[str, bool] = {}
    unclear: dict[str, RepoUnclear] = {}
    doubts: list[RepoUnclear] = []
    for typed, role in _mentions(words, choices):
        found = matching(typed, choices, held)
        if len(found) == 1:
            is_reference[found[0]] = is_reference.get(found[0], True) and role != "target"
            if role == "doubt" and found[0] != held[0]:
                doubts.append(RepoUnclear(typed, (held[0], found[0]), may_be_context=True))
        elif role != "reference":
            unclear[typed] = RepoUnclear(typed, tuple(found or choices), is_ambiguous=bool(found))
    if is_reference and _HERE_TOO.search(words):
        is_reference[held[0]] = False
    repos = tuple(NamedRepo(name, reference) for name, reference in is_reference.items())
    # Beside a clear place to work, a doubtful one is only read. With none, the person is asked.
    to_ask = doubts[:1] if all(is_reference.values()) else []
    return Naming(repos, (*unclear.values(), *to_ask)[:_MOST_UNCLEAR], _repo_by_number(words, list(is_reference)))


def matching(typed: str, choices: Sequence[str], held: Collection[str] = ()) -> list[str]:
    """The choices with this full or short name. Of several, one that the chat holds is meant."""
    name = typed.lower().removesuffix(".git")
    found = [choice for choice in choices if name in (choice.lower(), choice.lower().partition("/")[2])]
    return [choice for choice in found if choice in held] or found


def with_full_names(text: str, choices: Sequence[str], held: Collection[str]) -> str:
    """`billing#12` and "billing PR 12" become `acme/billing#12`."""

    def full(short: re.Match[str]) -> str:
        found = matching(short[1], choices, held)
        return found[0] if len(found) == 1 else short[1]

    def joined(spaced: re.Match[str]) -> str:
        found = matching(spaced[1], choices, held)
        return f"{found[0]}#" if len(found) == 1 and spaced[1].lower() not in _GENERIC else spaced[0]

    return _NAME_AND_NUMBER.sub(joined, _SHORT_PR.sub(full, text))


def _plain(text: str, choices: Sequence[str], web_url: str) -> str:
    """In lower case, with each link to a repository as `owner/name.git`, and no marks around a name."""
    words = standing_words(_NAME_IN_QUOTES.sub(r"\1", text.replace("’", "'")))
    # Slack makes an address of a name such as acme.com.
    words = _AUTOLINKED.sub(lambda link: link[1] if matching(link[1], choices) else link[0], words)
    words = re.sub(r"\*|(?<!\w)_|_(?!\w)", "", _QUOTED.sub("`code`", words)).lower()
    host = re.escape(urlsplit(web_url).netloc.lower())
    link = rf"(?<![\w./=@-])(?:https?://|(?:ssh://)?git@)?(?:www\.)?{host}[/:]([\w-]+/{_WORD})([/?#][^\s<>|]*[\w/])?/?"

    def as_name(found: re.Match[str]) -> str:
        is_numbered = re.match(r"/(?:pulls?|issues)/\d", found[2] or "")
        is_page = found[1].partition("/")[0] in ("orgs", "settings", "apps", "user-attachments", "advisories")
        if is_numbered or is_page:
            return "numbered-link" if is_numbered else "link"
        return f"{found[1].removesuffix('.git')}.git{'/…' if found[2] else ''}"

    words = re.sub(r"https?://\S+", "link", re.sub(link, as_name, words))
    return re.sub(r"[^\S\n]+", " ", re.sub(r"[<>]", "", words)).strip()


def _repo_by_number(words: str, named: Sequence[str]) -> dict[int, str]:
    pairs = (pair for pattern in _NUMBER_WITH_ITS_REPO for pair in pattern.finditer(words))
    return {int(pair["number"]): found[0] for pair in pairs if len(found := matching(pair["name"], named)) == 1}


def _mentions(words: str, choices: Sequence[str]) -> Iterator[tuple[str, RepoRole]]:
    """Each name, known or not, that is meant as a repository's, with its role."""
    listed_up_to = -1
    role: RepoRole = "target"
    for found in _NAME.finditer(words):
        name, start = found["name"], found.start()
        before = re.split(r"[.!?;] |\n", words[max(0, start - _LOOK_AROUND_CHARS) : start])[-1]
        after = words[found.end() : found.end() + _LOOK_AROUND_CHARS]
        is_listed = listed_up_to >= 0 and bool(_LIST_SEPARATOR.fullmatch(words, listed_up_to, start))
        is_known = bool(matching(name, choices))
        if "/" in name:
            is_meant = is_known or _is_unknown_full_name(name, bool(found["path"]), before, after, choices)
        elif found["path"]:
            continue
        elif is_known:
            is_meant = _is_short_name(name, before, after, is_listed, opens_message=start == 0)
        else:
            is_meant = _is_unknown_short_name(name, before, after, choices)
        if is_meant:
            if _is_only_looked_at(words, start, before, after):
                role = "reference"
            elif not is_listed or role == "target":
                role = role_in_context(words, start)
            listed_up_to = found.end()
            yield name.removesuffix(".git"), role
        elif is_known and re.search(r"\w[-_]\w", name) and name not in _GENERIC:
            # No ordinary word looks like billing-service, but nothing says that the work is there.
            yield name, "reference"


def _is_short_name(name: str, before: str, after: str, is_listed: bool, opens_message: bool) -> bool:
    if _REPO_AFTER.match(after) or (_REPO_BEFORE.search(before) and _NAME_ENDS.match(after)):
        return True
    if name in _FOLDERS or not _NAME_ENDS.match(after):
        return False
    if is_listed or _IN_BEFORE.search(before) or _opens_sentence(before, after):
        return True
    return name not in _GENERIC and (bool(_MOVED_TO.search(before)) or (opens_message and after.startswith(": ")))


def _opens_sentence(before: str, after: str) -> bool:
    return after.startswith((",", ":")) and bool(_OPENING.fullmatch(before))


def _is_unknown_short_name(name: str, before: str, after: str, choices: Sequence[str]) -> bool:
    """Whether an unknown word is surely meant as a repository: "in the payroll repo", or the slip "in biling, …"."""
    if _opens_sentence(before, after) and name not in _GENERIC:
        return bool(difflib.get_close_matches(name, [one.lower().partition("/")[2] for one in choices], cutoff=0.85))
    called_repo = re.match(rf" {_REPO}", after)
    is_place = re.search(r"\b(?:in|switch to|against) (?:the|our) $", before)
    is_name = name not in _DESCRIPTIONS.split()
    return bool(called_repo and is_place and is_name and _NAME_ENDS.match(after, called_repo.end()))


def _is_unknown_full_name(name: str, has_path: bool, before: str, after: str, choices: Sequence[str]) -> bool:
    owner = name.partition("/")[0]
    is_ours = any(choice.lower().startswith(f"{owner}/") for choice in choices)
    if name.endswith(".git"):
        # Anyone's public repository may be linked as an example.
        return is_ours or (not has_path and bool(_IN_BEFORE.search(before) or _MOVED_TO.search(before)))
    if has_path or _FILE.search(name) or owner in _GENERIC:
        return False
    # In django/django, "django/db" is a folder.
    is_also_folder = any(choice.lower().endswith(f"/{owner}") for choice in choices)
    # It may be a folder, but asking costs one reply, and a wrong guess makes the change in another repository.
    opens = _opens_sentence(before, after) and before.endswith("in ")
    is_place_of_work = opens or bool(_FIX_IT_IN.search(before) and _NAME_ENDS.match(after))
    is_called_repo = re.match(rf" {_REPO}", after) or _REPO_BEFORE.search(before)
    return ((is_ours or is_place_of_work) and not is_also_folder) or bool(is_called_repo)


def _is_only_looked_at(words: str, start: int, before: str, after: str) -> bool:
    if _ONLY_LOOKED_AT.search(before.rpartition(", ")[2]) and words[:start] != "see ":
        return True
    # "Fix the rounding. How does acme/billing do it?"
    question = re.match(r"[^.!;\n?]*\?", after)
    if question is None or route_by_rules(f"{before}it{question[0]}") != "read":
        return False
    return route_by_rules(words[: start - len(before)]) == "write"
