"""The ways in which people say that a review must not push. The text is in lower case, with plain apostrophes."""

import re

_NOT = r"(?:do ?n'?o?t|don;t|never|no need to|(?:must|should)(?: not|n'?t))"
_PUSH = r"(?:pu?s+h|psuh|puhs|com+it+|touch|change|edit|modify|fix|make (?:any )?(?:changes|commits|edits))"
_PUSHES = r"(?:pu?s+h(?:es|ing)?|com+it+(?:s|ing)?|(?:code )?changes|edits|fixes|fixing|changing|touching|editing)"
_BRANCH = r"(?:the|my|our|their|his|her|this|that) (?:branch|code|pr)"
_OBJECT = rf"(?: (?:any(?:thing)?(?: {_PUSHES})?|it|{_PUSHES}|{_BRANCH}))?(?: (?:to|on) (?:it|{_BRANCH}))?"
_REMARKS = r"(?:com+ents?|coments?|feed ?back|suggestions|notes)"
_OR = r"(?:,? (?:or|and|nor) |, |/)"

_ONLY_REMARKS = rf"""
    (?:just|only) (?:(?:leave|give|post|add)(?: me| us)?(?: some| your| a)? )?(?:review )?{_REMARKS}(?: on)?
    (?:(?:leave|give|post)(?: me| us)? )?(?:review )?{_REMARKS}[ -]only(?: review)?(?: on| for| of)?
    (?:only review|(?<!'ll )(?<!will )just review|review[ -]only|read[ -]?only review)(?: of)?
"""
_NO_PUSHES = rf"""
    {_NOT} {_PUSH}(?:{_OR}{_PUSH})*{_OBJECT}
    (?:no|without|w/o)(?: any| making(?: any)?)?[ -]{_PUSHES}(?:{_OR}{_PUSHES})*{_OBJECT}
    (?:avoid|refrain from) (?:pushing|com+it+ing|making (?:any )?(?:changes|commits|edits)){_OBJECT}
    hands[ -]off(?: {_BRANCH})?
"""


def _one_of(lines: str) -> re.Pattern[str]:
    phrases = "|".join(line.strip() for line in lines.strip().splitlines())
    return re.compile(rf"(?:\b(?:but|and) (?:please )?)?\b(?:{phrases})(?![\w'-])")


ONLY_REMARKS = _one_of(_ONLY_REMARKS)
NO_PUSHES = _one_of(_NO_PUSHES)
