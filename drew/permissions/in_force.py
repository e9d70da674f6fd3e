"""What a chat may do now. The config in force decides that, and not the config under which the chat began."""

from collections.abc import Collection, Iterable

from drew.config.schema import DEFAULT_PROFILE, Config
from drew.model.access import (
    Capability,
    ChannelRefusal,
    ReadOnlyReason,
    RestrictionReason,
    Suspension,
    allows,
    capability_under,
    lowest,
)
from drew.model.chat import Chat, sponsors_of
from drew.model.front_ends.origin import GitHubThread, SlackThread
from drew.model.message import OPERATOR, WATCHER, Message, github_login
from drew.model.state import State
from drew.permissions.reach import channel_ids, profile_of_channel, reachable_repos


def restriction_of(state: State, chat: Chat, config: Config) -> RestrictionReason | None:
    """Why the chat may do nothing, or why it may do less than its capability."""
    return suspension_of(state, chat, config) or _why_read_only(state, chat, config)


def suspension_of(state: State, chat: Chat, config: Config) -> Suspension | None:
    if isinstance(chat.origin, SlackThread) and (refusal := channel_refusal(state, config, chat.origin.id.channel)):
        return refusal
    if isinstance(chat.origin, GitHubThread) and not config.github.commands:
        return "commands_off"
    if not chat.repos.keys() <= {repo.name.lower() for repo in reachable_repos(state, config, chat.origin)}:
        return "repo_removed"
    if chat.profile != DEFAULT_PROFILE and chat.profile != _profile_of_origin(state, chat, config):
        return "profile_removed"
    return None


def channel_refusal(state: State, config: Config, channel: str) -> ChannelRefusal | None:
    """Why DREW does no work in this channel or direct conversation."""
    if config.slack is None:
        return "slack_off"
    if channel not in channel_ids(state, config.slack_channels()):
        if not is_direct(state, channel):
            return "unserved_channel"
        if not config.slack.dms:
            return "dms_off"
    if channel in state.shared_with_outsiders and channel not in channel_ids(state, config.slack.shared_channels):
        return "shared_channel"
    return None


def is_direct(state: State, channel: str) -> bool:
    mark = state.channels.get(channel)
    return channel.startswith("D") or channel in state.group_dms or bool(mark and mark.is_group_dm)


def highest_capability(state: State, chat: Chat, config: Config) -> Capability:
    """A chat keeps its profile. If its channel has been given another since, the lower limit of the two holds."""
    names = {chat.profile, _profile_of_origin(state, chat, config)} & config.profiles.keys()
    return lowest("comment" if chat.is_isolated else "write", *(config.profiles[name].max_capability for name in names))


def turn_capability(state: State, chat: Chat, messages: Iterable[Message], config: Config) -> Capability:
    """The most that a turn on these messages may do."""
    of_chat = lowest(chat.capability, capability_under(restriction_of(state, chat, config)))
    return lowest(of_chat, *(_capability_of(state, chat, message, config) for message in messages))


def _capability_of(state: State, chat: Chat, message: Message, config: Config) -> Capability:
    if not (message.may_write and is_from_writer(state, config, message, chat)):
        return "read"
    return lowest(message.ceiling, "comment" if message.to_review or message.wants_no_push else "write")


def is_from_writer(state: State, config: Config, message: Message, chat: Chat) -> bool:
    """A turn for a comment on GitHub gets only that repository, so its author needs access to no other."""
    asked_in = [repo for repo in chat.repos if message.reply_to and message.reply_to.repo == repo]
    return _is_writer_in(state, config, message.author, asked_in or chat.repos)


def is_writer(state: State, config: Config, user: str, chat: Chat) -> bool:
    """For the whole chat, as a sponsor has to be."""
    return _is_writer_in(state, config, user, chat.repos)


def _is_writer_in(state: State, config: Config, user: str, repos: Collection[str]) -> bool:
    if login := github_login(user):
        has_lost_access = any(one.login == login and one.repo in repos for one in state.github.lost_access)
        return config.github.commands and not has_lost_access
    if user in (OPERATOR, WATCHER):
        return True
    return is_slack_writer(state, config, user)


def is_slack_writer(state: State, config: Config, user: str) -> bool:
    if user in state.former_members:
        return False
    writers = config.slack.writers if config.slack else ()
    return not writers or user in writers or state.grid_ids.get(user) in writers


def _why_read_only(state: State, chat: Chat, config: Config) -> ReadOnlyReason | None:
    if chat.capability == "read":
        return None
    limit = highest_capability(state, chat, config)
    if limit == "read":
        return "read_only_profile"
    if not any(is_writer(state, config, user, chat) for user in sponsors_of(chat)):
        return "no_writer"
    return None if allows(limit, chat.capability) else "comment_only_profile"


def _profile_of_origin(state: State, chat: Chat, config: Config) -> str:
    if isinstance(chat.origin, SlackThread):
        return profile_of_channel(state, config, chat.origin.id.channel)
    return chat.profile if chat.profile in config.profiles else DEFAULT_PROFILE
