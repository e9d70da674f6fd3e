"""The words in Slack for making schedules, and for listing and changing schedules and triggers."""

from typing import Literal

from drew.model.access import Capability
from drew.model.posts.schedules import (
    Change,
    NoChange,
    ScheduleChanged,
    ScheduleLine,
    ScheduleMade,
    ScheduleProposed,
    ScheduleShown,
    SchedulesListed,
    ScheduleUnchanged,
    TriggerShown,
    WhichRoutine,
)
from drew.model.routines.schedule import MOST_SCHEDULES
from drew.text import count, usd
from drew.wording.routines.runs import PAUSE_REASONS
from drew.wording.routines.triggers import describe
from drew.wording.text import Bold, Mention, Quote, Text, joined

ConfirmRefusal = Literal["not_a_writer", "confirmed", "stale", "not_served", "name_taken", "too_many", "over_limit"]

CONFIRM = "Confirm"
CONFIRM_REFUSALS: dict[ConfirmRefusal, str] = {
    "not_a_writer": "Only a writer can confirm a schedule, so nothing has changed.",
    "confirmed": "That schedule has been confirmed already, so nothing has changed.",
    "stale": "That button is out of date, so nothing has changed. Ask me for the schedule again.",
    "not_served": "I no longer work on that repository here, so nothing has changed.",
    "name_taken": "Another schedule has taken that name since, so nothing has changed. Ask me for it again.",
    "too_many": f"There are {MOST_SCHEDULES} schedules, which is the most, so nothing has changed. Remove one first.",
    "over_limit": "This channel no longer allows that much access, so nothing has changed. Ask me for it again.",
}
_MAY: dict[Capability, str] = {
    "read": "only read",
    "comment": "read and comment on",
    "write": "push to drew/ branches and open pull requests in",
}
_CHANGES: dict[Change, str] = {
    "removed": "is removed. A run that has begun goes on in its thread.",
    "paused": "is paused. To start it again, mention me with `resume {kind} {name}`.",
    "resumed": "is resumed.",
    "taken_over": "is resumed. You are now its maker, so it runs for as long as you are a writer.",
}
_NO_CHANGES: dict[NoChange, str] = {
    "not_a_writer": "Only a writer, someone who may ask me for changes, can change a {kind}.",
    "in_config": (
        "That {kind} is in DREW's config, so only the operator can remove it. "
        "To stop its runs, mention me with `pause {kind} {name}`."
    ),
    "not_paused": "That {kind} is not paused.",
    "operators_pause": "The operator paused that {kind}, so only the operator can resume it.",
    "no_repo": "That {kind}'s repository cannot be reached from this channel, so it stays paused.",
}
_NONE_HERE = "This channel has no schedule or trigger."
_IF_CODE = "If you meant something in the code, ask again and say where it is."
_MOST_CHOICES = 20


def schedule_line(line: ScheduleLine) -> Text:
    match line:
        case ScheduleProposed():
            return proposal_words(line.schedule), "\n\nNothing is scheduled until a writer confirms it, within a day."
        case ScheduleMade():
            advice = f". Its first run is on {line.first_time}. To remove it, mention me with `unschedule {line.name}`."
            return Mention(line.user), " confirmed the schedule ", Bold(line.name), advice
        case SchedulesListed(shown=(), triggers=()):
            return f'{_NONE_HERE} A writer can ask me for a schedule, as in "every Monday at 9, …".'
        case SchedulesListed():
            more = [f"Also: {', '.join(line.more_names)}."] if line.more_names else []
            return joined("\n\n", [*map(_listed, line.shown), *map(_listed_trigger, line.triggers), *more])
        case WhichRoutine():
            return _which(line)
        case ScheduleChanged():
            upcoming = f" Its next run is on {line.next_time}." if line.next_time else ""
            change = _CHANGES[line.change].format(kind=line.kind, name=line.name)
            return f"The {line.kind} ", Bold(line.name), f" {change}{upcoming}"
        case ScheduleUnchanged():
            return _NO_CHANGES[line.reason].format(kind=line.kind, name=line.name)


def _which(line: WhichRoutine) -> str:
    if not line.schedules and not line.triggers:
        return f"{_NONE_HERE} Each is changed in the channel that gets its runs. {_IF_CODE}"
    verb = "unschedule" if line.action == "remove" else f"{line.action} schedule"
    # A trigger is in the config, so a pause is the nearest to removing it.
    trigger_verb = "resume trigger" if line.action == "resume" else "pause trigger"
    choices = [*(f"{verb} {name}" for name in line.schedules), *(f"{trigger_verb} {name}" for name in line.triggers)]
    listed = [f"• `{choice}`" for choice in choices[:_MOST_CHOICES]]
    listed += ["• `schedules`, which lists the others"] if choices[_MOST_CHOICES:] else []
    opening = "I could not tell which one you mean, so nothing has changed. Mention me with one of these:"
    return "\n".join([opening, *listed, "", _IF_CODE])


def proposal_words(schedule: ScheduleShown) -> Text:
    """It has all of the prompt, since that is what a writer agrees to."""
    lines: list[Text] = [
        ("Schedule ", Bold(schedule.name), f": {_rule(schedule)}"),
        *map(Quote, schedule.prompt.split("\n")),
        f"Each run gets a new thread here. It may {_access(schedule)}.",
        "Its next three runs:",
        *(f"• {time}" for time in schedule.next_times),
    ]
    return joined("\n", lines)


def confirmed_words(schedule: ScheduleShown, user: str) -> Text:
    return proposal_words(schedule), "\n\nConfirmed by ", Mention(user), "."


def _rule(schedule: ScheduleShown) -> str:
    return f"{schedule.meaning} (`{schedule.cron}`, {schedule.timezone})"


def _access(schedule: ScheduleShown | TriggerShown) -> str:
    return f"{_MAY[schedule.capability]} {schedule.repo}, and spend up to {usd(schedule.cap_usd)}"


def _listed(schedule: ScheduleShown) -> Text:
    source = f"Made by {schedule.maker_name}" if schedule.maker_name else "From DREW's config"
    upcoming = f"Next: {schedule.next_times[0]}." if schedule.next_times else ""
    standing = f"Paused: {PAUSE_REASONS[schedule.paused]}." if schedule.paused else upcoming
    access = f" A run may {_access(schedule)}." if schedule.repo else ""
    prompt: Text = ("\n", Quote(schedule.prompt)) if schedule.prompt else ""
    return "Schedule ", Bold(schedule.name), f": {_rule(schedule)}\n{standing} {source}.{access}", prompt


def _listed_trigger(trigger: TriggerShown) -> Text:
    rule = describe(trigger.on, trigger.sender) + (f" that matches `{trigger.match}`" if trigger.match else "")
    limit = f"At most {count(trigger.max_per_hour, 'run')} an hour."
    standing = f"Paused: {PAUSE_REASONS[trigger.paused]}." if trigger.paused else limit
    access = f" A run may {_access(trigger)}." if trigger.repo else ""
    prompt: Text = ("\n", Quote(trigger.prompt)) if trigger.prompt else ""
    return "Trigger ", Bold(trigger.name), f": on {rule}\n{standing} From DREW's config.{access}", prompt
