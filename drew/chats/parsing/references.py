"""Whether a message asks for work on a pull request or an issue (a target), or only points to it (a reference).

A wrong "target" puts someone's branch in the write set, and a wrong "reference" costs one reply.
"""

import re
from collections.abc import Sequence
from typing import Literal

from drew.github.mentions import Mention

# The router settles the last two. "likely" means that nothing in the words speaks against a target.
Role = Literal["target", "reference", "likely", "doubt"]

_NEARBY_CHARS = 200
_LOWEST_RANK = 3


def _any(phrases: str) -> str:
    """A pattern for any one of these comma-separated patterns, as whole words."""
    return r"\b(?:" + "|".join(phrase.strip() for phrase in phrases.split(",")) + r")(?![\w'])"


_GAP = r"[\s:(<*_•–—-]*"
_DETERMINER = _any(
    "the, this, that, these, those, my, our, both, prs?, pull requests?, issues?, bug, ticket, one, also, up"
)
_WHAT_WAS_DONE = _any(
    "in, on, at, of, for, we, you, i, they, did, do, it, was, is, done, what, how, changes?, fix, approach, code"
)
_POINTS_TO = _any(r"""
    (?<!'d )(?<!would )(?<!looks )(?<!seems )like, unlike, similar to, similarly to, analogous to, same (?:\w+ )?as,
    the (?:same )?way, as (?:in|with|per|we did|you did|was done), cf\.?, compared? (?:to|with), based on, inspired by,
    modell?ed (?:on|after), along the lines of, according to, per, related(?: to)?, refs?, references?, context,
    background, e\.g\.?, examples?, prior art, part of, duplicate of, dupe? of, follow[ -]?up (?:to|on|for), since,
    (?:introduced|caused|broken|broke|added|regressed|discussed|mentioned|blocked) (?:in|by), regression (?:from|in),
    depends on, on top of, onto, rebase (?:this |it )?(?:on|against), supersedes?, instead of, mirror,
    mimic, imitate, to match
""")
_SEE = r"(?:^|[.,;:!?(\n–—-]|\band|\bbut|\bplease|\balso)\s*(?:see|refer to)\b"
_TAKES_FROM = _any(r"""
    revert, undo, roll back, back out, (?:back-?|forward-?)?port, cherry[ -]?pick, copy, replicate, redo, follow, after
""")
_REFERENCE_BEFORE = re.compile(
    rf"(?:(?:{_POINTS_TO}|{_SEE})(?:\s+(?:{_DETERMINER}|{_WHAT_WAS_DONE}))*|{_TAKES_FROM}(?:\s+{_DETERMINER})*){_GAP}$"
)
_REFERENCE_AFTER = re.compile(
    r"[\s>),]*\(?"
    + _any(r"""
        for (?:more |some )?(?:context|reference|background|inspiration|comparison|an example), into,
        (?:as|is) (?:an?|the|your) (?:good )?(?:example|model|template|guide|reference|starting point), shows how
    """)
)
_LEFT_OUT = re.compile(
    _any("not, except, except for, ignore, skip, leave, (?:don't|do not|never|without) (?:touch|chang|fix|review)\\w*")
    + rf"(?:\s+{_DETERMINER})*{_GAP}$"
)
_MAY_BE_A_SOURCE = re.compile(
    _any(r"""
        (?<!'d )(?<!would )(?<!looks )(?<!seems )like, same, similar, from, using, use, reuse, borrow, take(?! a| an),
        revert, undo, (?:back-?)?port, cherry[ -]?pick, copy, pattern, approach, example, after, before, because, once,
        reported, mentioned, described, discussed, suggested, started, began,
        until, when, conflicts? with, new (?:pr|branch), separate (?:pr|branch), open an? (?:pr|issue)
    """)
)
_TELLS_OF_IT = re.compile(
    r"[\s>)]*(?:already |also |just )?"
    + _any("did, does, added, adds, introduced, broke, caused, changed, fixed, removed, has (?:the|an?), had, shows")
)
# "Do what #7 did", "the bug that #7 fixed".
_OPENS_A_CLAUSE = re.compile(rf"(?:{_any('as, that, which')}|\w {_any('what, how')}){_GAP}$")
_REVERTS_OR_PORTS_IT = re.compile(
    _any("revert, undo, roll back, (?:back-?|forward-?)?port, cherry[ -]?pick") + r"(?: (?:this|it)\b|\W*$)"
)
_DO_THE_SAME = re.compile(r"\b(?:do|add|apply|make|build) (?:the same|something (?:similar|like))\b")
_FIX = _any(
    "fix(?:ing)?, resolve, solve, close, implement, address, handle, tackle, work on, take care of, do, pick up"
)
_WORK_ON = _any("""
    (?:re-?)?review(?:ing)?, shepherd, babysit, watch, update, rebase, finish, push to, look (?:at|into|over), check,
    check out, comment on, reply to, label, triage, investigate, reproduce, explain, summari[sz]e, describe
""")
_DIRECT_OBJECT = re.compile(rf"(?:{_FIX}|{_WORK_ON})(?:\s+{_DETERMINER})*{_GAP}$")
_CHANGE = _any(r"""
    fix\w*, add\w*, remov\w+, delet\w+, drop, renam\w+, refactor, bump, upgrade, updat\w+, replace, rewrite, address,
    resolve, change, apply, clean up, tidy, write, push, commit, review, look, feedback, comments?
""")
_PLACE_OF_CHANGE = re.compile(rf"{_CHANGE}[^,]*\b(?P<preposition>in|on|into|to|of|at)(?:\s+{_DETERMINER})*{_GAP}$")
_NEEDS_WORK = re.compile(r"[\s>]*" + _any("is (?:still )?(?:red|failing|broken), needs, has (?:merge )?conflicts"))
_ASKED_ABOUT = re.compile(_any("(?:what|why|how) (?:does|is|did), what's in, status of, about") + rf"{_GAP}$")
# What can follow the number of an issue. Before any other word it may be a rank, as in "fix #1 cause of crashes".
_PHRASE_ENDS = re.compile(
    r"[^\S\n]*(?:$|[^\w\s]|\n|"
    + _any("""
        and, or, but, then, please, pls, plz, for, in, on, to, by, with, without, like, the, as, so, too, now, again,
        first, today, asap, when, if, using, thanks, is, do, about, it, that, which, no, don't, only, just
    """)
    + ")"
)
_ABOUT_COLOURS = re.compile(
    _any("colou?r\\w*, hex, gr[ae]y, contrast, backgrounds?, borders?, fonts?, css, shades?, (?:dark|light)e(?:r|n)")
)
_BECOMES_A_COLOUR = re.compile(r" (?:to|with|for|into) (?:$|#|black|white)")
_JOINS = re.compile(r"(?:\s*\([^()]*\))?(?:[\s,&+/<>→*•-]|\d+[.)]|" + _any("and, or, then, plus, also") + ")*")
_GREETING = re.compile(r"(?:\W|" + _any("hi, hey, hello, drew, ok, okay, also, and, now, please, pls, thanks") + ")*")
_SENTENCE_END = re.compile(r"[.!?;](?=\s)|\n")
_TALKS_ONLY = re.compile(
    _any("comment, reply, answer, (?:un|re)?label\\w*, tag, triage, investigate, reproduce, review, look, check")
)
_ASKS_FOR_A_FIX = re.compile(_FIX)
_DECLINES_A_FIX = re.compile(_any("(?:don'?t|do not|no|without|no need to) (?:a )?(?:fix(?:es|ing)?|implement\\w*)"))
_ASKS_FOR_A_PR = re.compile(_any("(?:open|send|put up|raise|create|submit) an? (?:draft )?(?:pr|pull request|patch)"))
_TESTS = re.compile(_any("tests?"))
_WITH_TESTS = re.compile(_any("(?:with|including|and add|and write) (?:a |some )?(?:unit )?tests?(?! for| that)"))


def roles_of(text: str, mentions: Sequence[Mention]) -> list[Role]:
    """The role of each of the `mentions` in `text`, which has no quotes, code or struck words."""
    roles: list[Role] = []
    for index, mention in enumerate(mentions):
        start = mentions[index - 1].end if index else 0
        end = mentions[index + 1].start if index + 1 < len(mentions) else len(text)
        before, after = _plain(text[start : mention.start][-_NEARBY_CHARS:]), _plain(text[mention.end : end])
        role = _role(mention, before, after[:_NEARBY_CHARS], index == 0, has_others=len(mentions) > 1)
        is_listed = index > 0 and _continues_a_list(text, mentions[index - 1], before)
        roles.append(roles[-1] if is_listed and role != "reference" else role)
    # Beside a clear target, whatever else a message names is more often an example.
    return ["doubt" if role == "likely" and "target" in roles else role for role in roles]


def asks_for_a_fix(text: str) -> bool:
    """Whether a request about an issue wants it fixed, and not only commented on, labelled, tested or looked at."""
    words, declined = _DECLINES_A_FIX.subn(";", _plain(text))
    if _ASKS_FOR_A_FIX.search(words):
        return True
    if declined or _TESTS.search(_WITH_TESTS.sub(";", words)):
        return False
    return bool(_ASKS_FOR_A_PR.search(words)) or not _TALKS_ONLY.search(words)


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", text.lower().replace("’", "'"))


def _continues_a_list(text: str, previous: Mention, between: str) -> bool:
    """A link on a line of its own is not part of the sentence above it."""
    line_so_far = text[text.rfind("\n", 0, previous.start) + 1 : previous.start]
    is_listed = "\n" not in between or not re.search(r"[^\W\d_]", line_so_far)
    return is_listed and bool(_JOINS.fullmatch(between))


def _role(mention: Mention, before: str, after: str, is_first: bool, has_others: bool) -> Role:
    if _REFERENCE_BEFORE.search(before) or _REFERENCE_AFTER.match(after) or (has_others and _LEFT_OUT.search(before)):
        return "reference"
    if _LEFT_OUT.search(before):
        return "doubt"
    is_bare = mention.form == "bare"
    sentence = _SENTENCE_END.split(before)[-1]
    if _NEEDS_WORK.match(after) or _ASKED_ABOUT.search(sentence):
        return "target"
    if _OPENS_A_CLAUSE.search(sentence) and _TELLS_OF_IT.match(after):
        return "reference"
    if _DO_THE_SAME.search(after):
        return "doubt"
    if is_bare and mention.number <= _LOWEST_RANK and not _PHRASE_ENDS.match(after):
        return "doubt"
    if is_bare and _may_be_a_colour(mention, sentence, after):
        return "doubt"
    if _DIRECT_OBJECT.search(sentence):
        return "target"
    if not has_others and (_REVERTS_OR_PORTS_IT.search(before) or _REVERTS_OR_PORTS_IT.search(after)):
        return "reference"
    if _MAY_BE_A_SOURCE.search(sentence) or _TELLS_OF_IT.match(after):
        return "doubt"
    place = _PLACE_OF_CHANGE.search(sentence)
    if is_bare:
        # "Change the limit to #5" names no place.
        is_alone = is_first and not has_others and not re.search(r"\w", before + after)
        return "target" if is_alone or (place and place["preposition"] in ("in", "on", "into")) else "likely"
    return "target" if place or _stands_as_target(sentence, after, is_first) else "likely"


def _may_be_a_colour(mention: Mention, sentence: str, after: str) -> bool:
    """As in "fix #333 text" and "update #333 to #444". "Fix #333" is about a number, whatever follows a pause."""
    if len(str(mention.number)) not in (3, 6):
        return False
    return bool(not _PHRASE_ENDS.match(after) or _BECOMES_A_COLOUR.match(after) or _ABOUT_COLOURS.search(sentence))


def _stands_as_target(sentence: str, after: str, is_first: bool) -> bool:
    """Whether the link opens the message, is a sentence of its own, or ends a request: "fix the lint: LINK"."""
    ends_sentence = not re.search(r"\w", _SENTENCE_END.split(after)[0])
    if _GREETING.fullmatch(sentence):
        return is_first or ends_sentence
    is_request = re.search(_CHANGE, sentence) and not re.search(r",|\b(?:for|with|about|by) $", sentence)
    return is_first and ends_sentence and bool(is_request)
