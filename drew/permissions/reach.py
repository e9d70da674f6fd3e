"""Which repositories can be reached from where, and under which profile."""

from collections.abc import Iterable

from drew.config.schema import DEFAULT_PROFILE, Config, Repo
from drew.model.front_ends.origin import GitHubThread, Origin, SlackThread, Terminal
from drew.model.front_ends.slack import KnownChannel
from drew.model.state import State


def reachable_repos(state: State, config: Config, origin: Origin) -> list[Repo]:
    """The first is the default there. To that place, every other repository is as if it were not configured."""
    match origin:
        case Terminal():
            return list(config.repos)
        case SlackThread():
            return repos_of_channel(state, config, origin.id.channel)
        case GitHubThread():
            # Write access to one repository says nothing about who may read another.
            return [repo for repo in config.repos if repo.name.lower() == origin.place.repo]


def repos_of_channel(state: State, config: Config, channel: str) -> list[Repo]:
    """Its own repositories, and then those that name no channels."""
    own = [repo for repo in config.repos if channel in channel_ids(state, repo.channels)]
    return own + [repo for repo in config.repos if not repo.channels]


def profile_of_channel(state: State, config: Config, channel: str) -> str:
    claiming = (name for name, profile in config.profiles.items() if channel in channel_ids(state, profile.channels))
    return next(claiming, DEFAULT_PROFILE)


def channel_ids(state: State, entries: Iterable[str]) -> list[str]:
    """`entries` are channels as the config spells them. A name that has not been found means no channel."""
    return [known.id for typed in entries if (known := last_known(state, typed))]


def last_known(state: State, typed: str) -> KnownChannel | None:
    if known := state.known_channels.get(typed):
        return known
    return None if typed.startswith("#") else KnownChannel(state.moved_channels.get(typed, typed), "")
