"""The words with which people correct a turn that is running."""

import re

from drew.chats.parsing.no_push import ONLY_REMARKS
from drew.chats.parsing.struck import standing_words
from drew.text import own_words

_LONGEST_READ_CHARS = 4000
_EMOJI = re.compile(r":[\w+-]+:")
# In "stop @DREW wrong file", the mention is the pause.
_MENTION = re.compile(r"<@[^<>]*>|(?<!\w)@[\w-]+")
_EMPHASIS = re.compile(r"[*~]|(?<![^\W_])_|_(?![^\W_])")
# "Stop the cron job" and "no tests fail" are sentences of their own, so "stop" and "no" need a pause after them.
_PAUSE = r"(?: ?(?:[,;!\n…–—\uff0c\uff01\u3002]|[.:](?!\w)|-(?!\w))| -)"
# No pause is needed before these, as in "STOP wrong file".
_OBJECTION = r" (?:wrong|not|do ?n'?o?t|that'?s|it's|(?:that|this|it) is|you(?:'?re| are)|i (?:meant|said))\b"
_LEAD_IN = r"[\W_]*(?:(?:oh|ah|whoa|woah|oops|sorry|hey|hm+|um+|ok|okay|please|pls)\W+){0,3}"
_CORRECTION = re.compile(
    rf"{_LEAD_IN}(?:(?:no+\W+|nope\W+|stop\W+)*(?:wait+|actually)(?![\w'(]|[-./]\w)"
    rf"|(?:no+ |nope |stop )*(?:no+|nope|sto+p+|hold on|hang on)(?:{_PAUSE}|{_OBJECTION})"
    r"|stop pushing\b)"
)

_NOT = r"(?:do ?n'?o?t|never|(?:must|should)(?: not|n'?t))"
_PUSH = r"(?:push|commit)(?:(?:,? (?:or|and) |/)\w+)?"
_ALL_THE_WORK = r"(?:it|that|this|them|anything|(?:(?:the|any|your|these|those) )?(?:changes?|commits?|fix(?:es)?))"
_BRANCH = r"(?:the|my|our|their|his|her|this|that) (?:branch|pr)"
_PHRASE_ENDS = (
    r"(?= ?(?:$|[\n,;!)…–—]|[.:-](?!\w))| (?:yet|now|for now|just|until|before|without|at all|please|and|but)\b)"
)
# "Don't push to main" and "don't touch utils.py" limit the work, and leave it to be pushed.
_DO_NOT_PUSH = rf"{_NOT} {_PUSH}(?: {_ALL_THE_WORK})?(?: to {_BRANCH})?"
_NO_PUSH = re.compile(
    rf"\b(?:{_DO_NOT_PUSH}|{_NOT} (?:change|touch|edit|modify) anything"
    rf"|(?:no|stop|without|hold off(?: on)?) push(?:es|ing)?(?: to {_BRANCH})?|{ONLY_REMARKS.pattern}){_PHRASE_ENDS}"
)
# An opening "don't push" is a correction too: by the next turn, the push would have happened.
_BEGINS_WITH_NO_PUSH = re.compile(f"{_LEAD_IN}{_DO_NOT_PUSH}{_PHRASE_ENDS}")


def is_correction(text: str) -> bool:
    """Whether it begins with "stop,", "wait", "no,", "actually" or "don't push", as people type those."""
    words = _plain(standing_words(text[:_LONGEST_READ_CHARS]))
    return bool(_CORRECTION.match(words) or _BEGINS_WITH_NO_PUSH.match(words))


def forbids_pushing(text: str) -> bool:
    """Whether it bans every push. A ban that is struck out counts too."""
    return bool(_NO_PUSH.search(_plain(own_words(text[:_LONGEST_READ_CHARS]))))


def calls_off_pushes(text: str) -> bool:
    """Whether it is a correction that bans pushes. That binds the whole chat, whatever else the message says."""
    return is_correction(text) and forbids_pushing(text)


def _plain(text: str) -> str:
    words = _EMPHASIS.sub("", _EMOJI.sub(" ", _MENTION.sub(",", text)))
    return re.sub(r"[^\S\n]+", " ", words.replace("’", "'").lower()).strip()
