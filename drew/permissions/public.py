"""What a turn goes without when anyone can read its answer, or its asker is a stranger to its chat."""

from msgspec.structs import replace

from drew.config.schema import Profile
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread


def is_public_turn(chat: Chat, run: Running) -> bool:
    is_bound_in_public = isinstance(chat.origin, GitHubThread) and chat.origin.is_public
    return chat.is_isolated or is_bound_in_public or any(message.is_public for message in run.messages)


def is_sealed(chat: Chat, run: Running) -> bool:
    """It was asked on GitHub, of a chat that lives elsewhere, and gets only the repository where it was asked."""
    is_from_github = any(message.reply_to for message in run.messages)
    return is_from_github and run.visit is not None and not isinstance(chat.origin, GitHubThread)


def is_private_turn(chat: Chat, run: Running) -> bool:
    """No outsider wrote its code or reads its answer. Only such a turn gets connectors and web search."""
    return not (is_public_turn(chat, run) or is_sealed(chat, run) or run.is_on_fork)


def for_public_use(profile: Profile) -> Profile:
    return replace(profile, mounts={}, env={}, mcp_config="")
