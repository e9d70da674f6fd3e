"""The values of `[[schedules]]`, and those that every routine has: its name, its repository and its channel."""

import re

from msgspec.structs import replace

from drew.config.schema import Config, ConfiguredSchedule
from drew.config.values import clean_channel, repo_name
from drew.cron import clean_rule, clean_zone
from drew.errors import DrewError
from drew.model.routines.schedule import MOST_SCHEDULES
from drew.text import one_line

_NAME = re.compile(r"[^\W_](?:[\w-]{0,38}[^\W_])?")


def routine_name(typed: str) -> str:
    """One word in lower case, so that it can be typed in a command."""
    name = "-".join(typed.lower().split())
    if not _NAME.fullmatch(name):
        raise DrewError(f'"{one_line(typed, 60)}" is not a name. Use up to 40 letters, digits and hyphens.')
    return name


def routine_place(config: Config, key: str, repo: str, channel: str) -> tuple[str, str]:
    """The repository and the channel of the table `key`. `config` has its other values in their clean form.

    Either may be left out where there is only one to choose. With no [slack] table, there is no channel.
    """
    if not repo and len(config.repos) > 1:
        raise DrewError(f"`{key}.repo` is missing. With several [[repos]], it must name one.")
    found = config.find_repo(repo_name(repo)) if repo else config.repos[0]
    if found is None:
        names = ", ".join(one.name for one in config.repos)
        raise DrewError(f'`{key}.repo` is "{repo}", which is not under [[repos]]. Those are: {names}.')
    if config.slack is None:
        return found.name, ""
    reaching = list(found.channels) or config.slack_channels()
    if not channel:
        if len(reaching) != 1:
            raise DrewError(f"`{key}.channel` is missing. It must name the channel that gets the runs.")
        return found.name, reaching[0]
    channel = clean_channel(channel, f"{key}.channel")
    if _is_surely_absent(channel, config.slack_channels()):
        raise DrewError(f'`{key}.channel` is "{channel}", where DREW does not work. Add it to `slack.channels`.')
    if _is_surely_absent(channel, reaching):
        raise DrewError(f'`{key}.channel` is "{channel}", which is not among the `channels` of {found.name}.')
    return found.name, channel


def _is_surely_absent(channel: str, channels: list[str]) -> bool:
    """Only Slack knows whether a name and an id are the same channel. Each run asks it, and so does the doctor."""
    return channel not in channels and all(other.startswith("#") == channel.startswith("#") for other in channels)


def with_clean_schedules(config: Config) -> Config:
    if len(config.schedules) > MOST_SCHEDULES:
        raise DrewError(f"`schedules` has {len(config.schedules)} tables. The most is {MOST_SCHEDULES}.")
    schedules = tuple(_schedule(config, one, f"schedules[{index}]") for index, one in enumerate(config.schedules))
    names = [schedule.name for schedule in schedules]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise DrewError(f"`schedules` has the name {twice} twice. Letter case does not tell names apart.")
    return replace(config, schedules=schedules)


def _schedule(config: Config, schedule: ConfiguredSchedule, key: str) -> ConfiguredSchedule:
    cleaned = {}
    for field, clean in (("name", routine_name), ("cron", clean_rule), ("timezone", clean_zone)):
        try:
            cleaned[field] = clean(getattr(schedule, field))
        except DrewError as error:
            raise DrewError(f"`{key}.{field}`: {error}") from None
    if not schedule.prompt:
        raise DrewError(f"`{key}.prompt` is empty. It says what each run is to do.")
    repo, channel = routine_place(config, key, schedule.repo, schedule.channel)
    return replace(schedule, **cleaned, repo=repo, channel=channel)
