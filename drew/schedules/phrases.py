"""Commands about schedules and triggers, as people say them.

Code has schedules and triggers too, and "remove the schedule column" is a request for the agent. So the channel's names
help to tell the two apart, and only a name that fits exactly changes anything.
"""

import difflib
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from drew.chats.commands import Command
from drew.model.posts.schedules import Action
from drew.model.routines.routine import RoutineId


class RoutineCommand(Struct, frozen=True):
    action: Literal["list", Action]
    # None if the words name none of the channel's, or more than one.
    routine: RoutineId | None = None


_LONGEST_CHARS = 200
_MOST_NAME_WORDS = 4
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("unschedule", "delete", "remove", "cancel"), "remove"),
    **dict.fromkeys(("pause", "stop", "disable", "suspend", "turn off"), "pause"),
    **dict.fromkeys(("resume", "unpause", "un-pause", "enable", "re-enable", "reenable", "turn on"), "resume"),
}
# Nobody asks for a change to code with these, as they do with "remove" or "disable".
_OWN_VERBS = ("unschedule", "pause", "resume", "unpause", "un-pause")
_MARKUP = re.compile(r"""[`*"“”‘]|(?<![^\W_])[_'’]|[_'’](?![^\W_])""")
_COURTESY = re.compile(
    r"^(?:(?:hey|hi|ok|please|pls|(?:can|could|would|will) you)[ ,]+)+"
    r"|(?:[ ,]+(?:please|pls|thanks|thank you|for now|now|again|for me|here|(?:in|for|of) this channel))+$"
)
_VERB = f"(?P<verb>{'|'.join(_ACTIONS)})"
_WHOSE = r"(?:all (?:of )?)?(?:(?:the|my|our|your|this|that|this channel['’]?s) )?"
_NOUN = r"(?P<noun>schedule|trigger|scheduled (?:task|job|run))s?"
_LISTED = r"(?P<noun>schedules(?: and triggers)?|triggers(?: and schedules)?|scheduled (?:tasks|jobs|runs))"
_LISTS = (
    rf"(?:(?:list|show|view|get)(?: me| us)? |what are )?{_WHOSE}(?:(?:active|current) )?{_LISTED}(?: list)?",
    rf"(?:what|which) {_LISTED} (?:are there|exist|are (?:set up|active|running)|do (?:we|i|you) have)",
    rf"(?:are there|do (?:we|i|you) have) any {_LISTED}",
    r"(?P<noun>schedule) list|(?:list|show) (?:my )?schedule|what(?:['’]?s| is) scheduled",
)
_NOUN_THEN_NAME = (
    rf"{_VERB} {_WHOSE}{_NOUN}(?::? (?:(?:called|named) )?(?P<name>.+))?",
    rf"{_NOUN} {_VERB}(?: (?P<name>.+))?",
)
_NAME_THEN_NOUN = rf"{_VERB} {_WHOSE}(?P<name>.+) {_NOUN}"
_NAME_ALONE = rf"{_VERB}(?: {_WHOSE}(?P<name>.+))?"
# A file, a call, a place, a further clause or a part of a program.
_OF_CODE = re.compile(
    r"[^\w -]|(?<![\w-])(?:in|from|of|for|on|to|at|if|when|that|which|so|and|but|is|are|it|with|after|before|"
    r"(?:api|arg|argument|badge|block|button|class|code|column|component|config|doc|endpoint|entry|event|feature|"
    r"field|file|flag|form|function|handler|import|key|link|logic|method|model|module|option|page|param|parameter|"
    r"property|route|section|setting|step|tab|table|trigger|variable|view|workflow)s?)(?![\w-])"
)


def routine_command(
    text: str, command: Command | None, here: Sequence[RoutineId], own: str = ""
) -> RoutineCommand | None:
    """`text` is the whole message without its mention, and `command` what that is as a chat's command.

    `here` has the channel's routines, and `own` is the key of the one that began this thread.
    """
    if command and not command.is_about_schedules:
        return None
    if command and command.schedule:
        return RoutineCommand(_ACTIONS[command.name.split()[0]], _named(command.schedule, "schedule", here))
    if len(text) > _LONGEST_CHARS:
        return None
    words = _COURTESY.sub("", " ".join(_MARKUP.sub("", text).lower().split()).rstrip(" .!?,;:…"))
    if command == Command("schedules") or _asks_for_list(words, here):
        return RoutineCommand("list")
    change = _change_in(words, here, own)
    return change or (RoutineCommand(_ACTIONS[command.name.split()[0]]) if command else None)


def _asks_for_list(words: str, here: Sequence[RoutineId]) -> bool:
    found = _first_match(_LISTS, words)
    if found is None:
        return False
    noun = found["noun"] or "schedule"
    if noun == "triggers":
        return words in ("triggers", "list triggers") or any(one.kind == "trigger" for one in here)
    return bool(here) or not noun.startswith("scheduled")


def _change_in(words: str, here: Sequence[RoutineId], own: str) -> RoutineCommand | None:
    found = _first_match((*_NOUN_THEN_NAME, _NAME_THEN_NOUN, _NAME_ALONE), words)
    if found is None:
        return None
    verb, name, noun = found["verb"], found["name"] or "", found.groupdict().get("noun", "")
    action, kind = _ACTIONS[verb], "trigger" if noun == "trigger" else "schedule"
    if not noun and (verb not in _OWN_VERBS or not name):
        return None
    if not name:
        ours = next((one for one in here if one.key == own and one.kind == kind), None)
        if ours and action != "remove" and words.endswith(noun):
            return RoutineCommand(action, ours)
        is_meant = verb in _OWN_VERBS or any(one.kind == kind for one in here) or words == f"{verb} schedule"
        return RoutineCommand(action) if is_meant else None
    if routine := _named(name, kind if noun else "", here):
        return RoutineCommand(action, routine)
    if any(_is_near(name, one.name) for one in here):
        return RoutineCommand(action)
    says_schedule = noun == "schedule" and found.re.pattern in _NOUN_THEN_NAME
    # "Resume work" is for the agent, and "resume weekly-report" is not.
    is_lone_name = bool(here) and " " not in name and (verb != "resume" or "-" in name)
    is_meant = says_schedule or verb == "unschedule" or (verb in _OWN_VERBS and (bool(noun) or is_lone_name))
    could_be_name = len(name.split()) <= _MOST_NAME_WORDS and not _OF_CODE.search(name)
    return RoutineCommand(action) if is_meant and could_be_name else None


def _first_match(patterns: Sequence[str], words: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, words) for pattern in patterns)), None)


def _named(typed: str, kind: str, here: Sequence[RoutineId]) -> RoutineId | None:
    """Spaces, hyphens and underscores count only between names that differ in nothing else, and so does `kind`."""
    alike = [one for one in here if _letters(one.name) == _letters(typed)]
    alike = [one for one in alike if one.kind == kind] or alike
    alike = [one for one in alike if one.name == typed.replace(" ", "-")] or alike
    return alike[0] if len(alike) == 1 else None


def _is_near(typed: str, name: str) -> bool:
    """A part of the name, or the name with a slip in it."""
    is_part = set(re.split(r"[ _-]+", typed)) <= set(re.split(r"[_-]+", name))
    return is_part or difflib.SequenceMatcher(None, _letters(typed), _letters(name)).ratio() >= 0.85


def _letters(name: str) -> str:
    return re.sub(r"[ _-]", "", name)
