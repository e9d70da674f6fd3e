"""The words about schedules' and triggers' runs."""

from drew.model.access import ChannelRefusal
from drew.model.posts.routines import (
    PauseReason,
    RoutineLine,
    RoutinePaused,
    RunGivenUp,
    ScheduleCommanded,
    ScheduledRun,
    ScheduleRenamed,
)
from drew.model.posts.triggers import TriggerLine
from drew.wording.routines.triggers import trigger_line
from drew.wording.text import Bold, Mention, Quote, Text

CHAT_SUSPENDED = "The config stopped allowing its chat before it had a turn."
AT_CAP = "Its chat was at its spend cap."
LOST_IN_RESTORE = "It had begun before the ledger was restored, and its result is lost."

PAUSE_REASONS: dict[PauseReason, str] = {
    "operator": "the operator paused it",
    "person": "a writer paused it",
    "failures": "its last three runs failed",
    "no_writer": "the person who made it is no longer a writer",
    "no_repo": "its repository can no longer be reached from its channel",
    "left_channel": "the person who made it has left its private channel",
}
_CHANNEL_REFUSALS: dict[ChannelRefusal, str] = {
    "slack_off": "the config has no [slack] table",
    "unserved_channel": "it is not among DREW's channels, or DREW is not in it",
    "dms_off": "direct messages are off",
    "shared_channel": "it is shared with another organisation",
}


def routine_line(line: RoutineLine) -> Text:
    if isinstance(line, TriggerLine):
        return trigger_line(line)
    match line:
        case ScheduledRun():
            when = f"catching up on {line.due}" if line.is_late else f"for {line.due}"
            when = "run now by the operator" if line.is_by_hand else when
            return "Schedule ", Bold(line.name), f", {when}:\n", Quote(line.prompt)
        case RunGivenUp():
            return f"This run did not take place. {line.cause}"
        case ScheduleRenamed():
            return (
                f"DREW's config now has a schedule named {line.old}, so I have renamed the one that was made here to ",
                Bold(line.new),
                ".",
            )
        case ScheduleCommanded():
            return f"{line.user_name} has {line.change} the {line.kind} ", Bold(line.name), "."
        case RoutinePaused():
            return _paused(line)


def _paused(line: RoutinePaused) -> Text:
    maker: Text = (Mention(line.user), " ") if line.user else ""
    cause = PAUSE_REASONS[line.reason] + (", the latest because it used up its spend cap" if line.was_at_cap else "")
    when = "Once that is mended, a" if line.reason == "no_repo" else "A"
    effect = "take it over" if line.reason in ("no_writer", "left_channel") else "resume it"
    how = f"{when} writer can {effect}: mention me with `resume {line.kind} {line.name}`."
    more = f" {how_to_raise_cap(line.kind, line.name, is_configured=not line.user)}" if line.was_at_cap else ""
    return maker, f"I have paused the {line.kind} ", Bold(line.name), f": {cause}. {how}{more}"


def how_to_raise_cap(kind: str, name: str, is_configured: bool) -> str:
    if is_configured:
        fix = f"raise `cap_usd` of the {kind} {name} in DREW's config and restart it"
        return f"To give every run more, the operator can {fix}."
    return f"To give every run more, say `unschedule {name}` and ask me for it again with a higher cap."


def no_such_repo(repo: str) -> str:
    return f"The repository {repo} is not under [[repos]] in the config."


def channel_refused(channel: str, refusal: ChannelRefusal) -> str:
    return f"DREW does not work in {channel}: {_CHANNEL_REFUSALS[refusal]}."


def repo_out_of_reach(repo: str, channel: str) -> str:
    return f"{repo} cannot be reached from {channel}. Add the channel to the repository's `channels`."


def thread_refused(code: str) -> str:
    return f"Slack refused posts in its thread ({code})."
