"""What the operator may take away between two starts. What each change forbids is spelt out here, not asked of DREW."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from drew.config.schema import Profile
from drew.model.front_ends.origin import GitHubThread, SlackThread
from drew.model.message import OPERATOR
from tests.sim.people import GITHUB_WRITER

OTHER_CHANNEL = "C0000000002"


@dataclass(frozen=True)
class Change:
    words: str
    applied_to: Callable
    # Each takes a chat and the users who have asked it for work.
    suspends: Callable = lambda chat, askers: False
    forbids_writing: Callable = lambda chat, askers: False


NO_CHANGE = Change("is as it first was", lambda config: config)
CHANGES = (
    Change(
        "has lost its first repository",
        lambda config: replace(config, repos=config.repos[1:]),
        suspends=lambda chat, askers: "acme/shop" in chat.repos,
    ),
    Change(
        "gives every repository to another channel",
        lambda config: replace(config, repos=tuple(replace(one, channels=(OTHER_CHANNEL,)) for one in config.repos)),
        suspends=lambda chat, askers: isinstance(chat.origin, SlackThread),
    ),
    Change(
        "allows only reading",
        lambda config: replace(config, profiles={"review": Profile(max_capability="read")}),
        forbids_writing=lambda chat, askers: True,
    ),
    Change(
        "has lost its writer",
        lambda config: replace(config, slack=replace(config.slack, writers=("UNOBODY001",))),
        # Who may write on GitHub is for GitHub to say. A chat that was restored from there has only its sponsors.
        forbids_writing=lambda chat, askers: (
            OPERATOR not in askers and GITHUB_WRITER not in (*chat.people, *chat.sponsors)
        ),
    ),
    Change(
        "takes no commands from GitHub",
        lambda config: replace(config, github=replace(config.github, commands=False)),
        suspends=lambda chat, askers: isinstance(chat.origin, GitHubThread),
    ),
)
