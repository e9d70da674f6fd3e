"""Words that their author struck out: `~so~` in Slack, and also `~~so~~` and `<del>so</del>` on GitHub.

They ask for nothing and name nothing. A struck "don't push" still holds, because a push cannot be taken back.
"""

import re

from drew.chats.parsing.no_push import NO_PUSHES, ONLY_REMARKS
from drew.text import own_words

# What takes the place of a strike: of a ban on pushes, of a request for a change, and of anything else.
STRUCK_NO_PUSH = "[struck out: no pushes]"
STRUCK_CHANGE = "[struck out: withdrawn]"
_STRUCK = "[struck out]"
_BLANK = re.compile("|".join(map(re.escape, (STRUCK_NO_PUSH, STRUCK_CHANGE, _STRUCK))))

_LETTER_OR_DIGIT = r"[^\W_]"
_BLANK_LINE = r"\n[^\S\n]*\n"
# The tildes in `HEAD~1` and `example.com/~ann` open nothing.
_OPENS = rf"(?<!{_LETTER_OR_DIGIT})(?<![~/\\])~"
_OPENS_BEFORE_A_WORD = rf"""{_OPENS}(?=[^\W\d]|[#@<*`"“'\[(:])"""
_CLOSES = rf"(?<=[^\s~(\\])~(?!{_LETTER_OR_DIGIT}|[~/])"
# A Slack link reaches the rules with a space after it.
_CLOSES_AFTER_A_SPACE = r"(?<= )~(?![^\s.,;:!?)*_])"
_CLOSES_BETWEEN_WORDS = rf"(?<={_LETTER_OR_DIGIT})~(?=[^\W\d_])"
# Each search ends at the next opening mark, so a text that is full of them is still read in linear time.
_STRIKES = tuple(
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"<(?P<tag>del|s|strike)>(?P<words>(?:(?!<(?P=tag)>).)*?)</(?P=tag)>",
        rf"(?<![a-z0-9~\\])~~(?=[^\s~])(?P<words>(?:(?!~~|{_BLANK_LINE}).)+~?)~~",
        rf"{_OPENS_BEFORE_A_WORD}(?P<words>(?:(?!{_OPENS_BEFORE_A_WORD}|{_BLANK_LINE}).)+?)"
        rf"(?:{_CLOSES}|{_CLOSES_AFTER_A_SPACE}|{_CLOSES_BETWEEN_WORDS})",
        # Before anything else a tilde mostly means "home" or "about", so it takes a clear end on the same line.
        rf"{_OPENS}(?=\S)(?P<words>[^~\n]+){_CLOSES}",
    )
)
# "Don't push to main" limits the work, and leaves it to be pushed.
_BANS_PUSHES = re.compile(
    rf"(?:{NO_PUSHES.pattern}|{ONLY_REMARKS.pattern})(?! (?!(?:yet|now|for now|until|at all|please|just|and|but)\b)\w)"
)
_ASKS_FOR_A_CHANGE = re.compile(r"\b(?:fix|push|commit|change|apply|address|update|resolve|withdrawn)")
_NEGATION = re.compile(
    r"(?:(?:but|and|please) )*(?:do ?n'?o?t|never|not|no|no need to|without|except)(?: (?:touch|change)\w*)?(?: in)?"
)


def standing_words(text: str) -> str:
    """The text without what its author only quotes or has struck out."""
    return _BLANK.sub("", with_strikes_blanked(own_words(text)))


def with_strikes_blanked(text: str) -> str:
    """Puts a blank such as `STRUCK_NO_PUSH` in the place of each strike. If there is one, quotes and code go too."""
    words = blanked = own_words(text)
    for strike in _STRIKES:
        blanked = strike.sub(_blank_for, blanked)
    return text if blanked == words else blanked


def _blank_for(strike: re.Match[str]) -> str:
    words = " ".join(re.sub(r"[*_]", "", strike["words"]).replace("’", "'").lower().split())
    if _NEGATION.fullmatch(words):
        # Without it, the words after it would say the opposite, as in "~don't~ fix it".
        return f" {words} "
    if _BANS_PUSHES.search(words):
        return f" {STRUCK_NO_PUSH} "
    return f" {STRUCK_CHANGE if _ASKS_FOR_A_CHANGE.search(words) else _STRUCK} "
