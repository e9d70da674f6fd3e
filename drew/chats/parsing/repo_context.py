"""Whether a repository is named as the place to work, or only as the place where something else happened.

In "fix our client, the API changed in acme/billing" it is context. In "the tests fail in acme/billing, fix them" it is
the place to work. The text is in lower case, with "numbered-link" for each link to an issue or a pull request.
"""

import re
from typing import Literal

from drew.chats.parsing.routing import route_by_rules

# A target is worked in, a reference is only read, and a doubt is put to the person.
RepoRole = Literal["target", "reference", "doubt"]

_NEARBY_CHARS = 400

_LEAD_IN = r"(?:(?:please|pls|now|then|also|just|so|(?:can|could|would) you|(?:we|you) (?:need to|should)|let's) )*"
_CHANGE = (
    r"(?:fix|update|adapt|adjust|add|remove|delete|drop|rename|bump|upgrade|migrate|change|make|handle|switch|sync|"
    r"regenerate|rewrite|refactor|replace|implement|patch|revert|restore|undo|review)\b"
)
_REQUEST = re.compile(rf"\W*{_LEAD_IN}(?P<request>{_CHANGE}.*)")
_BECAUSE = r"(?:because|since|now that|after(?= we | they | \S+/))\b"
_CLAUSE_BREAK = re.compile(rf"[.!?;,:](?= |$)|[\n()–—]| - | so | (?={_BECAUSE})| (?:and|but) (?={_LEAD_IN}{_CHANGE})")
_GIVES_A_REASON = re.compile(rf"\W*{_BECAUSE}")
# In "the deprecated imports", the word is an adjective.
_CHANGED = (
    r"(?<!\bthe )(?<!\ba )\b(?:changed|renamed|removed|deleted|dropped|moved|added|introduced|updated|upgraded|bumped|"
    r"replaced|deprecated|migrated|switched|released|shipped|merged|landed|deployed|published|"
    r"(?:is|was|has|have|there's) an? new|(?:api|schema|breaking) changes?)\b"
)
_TELLS_OF_A_CHANGE = re.compile(_CHANGED)
# "It is in acme/billing" says where the work is.
_TELLS_OF_A_STATE = re.compile(
    r"\b(?:(?:is|are|was|were)(?! in\b)|has|have|now|no longer|returns|sends|expects|requires|rejects|fails?|broke)\b"
)
_OURS = re.compile(r"\b(?:our|ours|here(?! is| are|'s)|this repo\w*)\b")
# "Fix the failure here: LINK" names no place.
_POINTS_AT_A_PASTE = re.compile(r"\bhere(?=:| link\b)")
# What stands before the name in "#12 in acme/billing" and "PR 12 in the billing repo".
NUMBER_IN = r"(?:(?<![\w/])#|\b(?:pr|issue) ?#?)(?P<number>\d{1,9}) in (?:the )?"
_NUMBER_IN_BEFORE = re.compile(rf"{NUMBER_IN}$")
_WORK_ON_A_NUMBER = re.compile(rf"{_CHANGE} (?:numbered-link|(?:issue |pr )#?\d|\S*#\d)")
_OPENS_WITH_A_NUMBER = re.compile(r"numbered-link|\S*#\d")
_THERE = re.compile(r"\b(?:there|that repo\w*)\b")
_UNDOES = re.compile(r"\b(?:revert|restore|undo|back)\b")
# "Update our client for the new API in acme/billing".
_FOLLOWS_A_CHANGE = re.compile(
    rf"(?>.*?\bour .*? (?:for|with|to|after|that|the|they)\b).*(?:{_CHANGED}|\b(?:new|changes?)\b)"
)


def role_in_context(words: str, start: int) -> RepoRole:
    """The role of the name that begins at `start`."""
    head, tail = words[max(0, start - _NEARBY_CHARS) : start], words[start : start + _NEARBY_CHARS]
    *earlier, before = _CLAUSE_BREAK.split(_POINTS_AT_A_PASTE.sub("", head))
    name_and_after, *later = _CLAUSE_BREAK.split(_POINTS_AT_A_PASTE.sub("", tail))
    clause, others = before + name_and_after, [*earlier, *later]
    if own_request := _REQUEST.match(before):
        return "doubt" if _FOLLOWS_A_CHANGE.match(own_request["request"]) else "target"
    asked = "; ".join(found["request"] for found in map(_REQUEST.match, others) if found)
    tells_of_a_change = _TELLS_OF_A_CHANGE.search(clause)
    if not (tells_of_a_change or _TELLS_OF_A_STATE.search(clause)) or _THERE.search(asked):
        return "target"
    if _NUMBER_IN_BEFORE.search(before) and not _OURS.search(asked):
        # In "#12 in acme/billing was updated, review it", the name only says where the number is.
        return "target"
    is_a_cause = tells_of_a_change or _GIVES_A_REASON.match(clause)
    has_own_place = _OURS.search(asked) or _WORK_ON_A_NUMBER.search(asked) or _OPENS_WITH_A_NUMBER.match(words)
    if is_a_cause and has_own_place and not _UNDOES.search(asked):
        return "reference"
    if asked:
        return "doubt" if is_a_cause or _OURS.search(asked) else "target"
    if is_a_cause and any(map(_OURS.search, others)):
        # In "our customers complain, the total changed in acme/billing, open a PR", "our" says nothing of the place.
        return "reference" if route_by_rules(head + tail) == "read" else "doubt"
    return "target"
