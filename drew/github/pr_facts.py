"""The few facts about a pull request that decide whether a chat can work on it."""

from typing import Literal

from msgspec import Struct, field

from drew.model.prs.pr_key import PrKey


class PrFacts(Struct, frozen=True, kw_only=True):
    """What GitHub says of a pull request, or why it says nothing."""

    # A remote runner sends this, and may be a release behind its engine while its turn finishes.
    key: PrKey = field(name="link")
    state: Literal["open", "merged", "closed", "unknown", "unconfigured", "unreachable", "no_access"]
    branch: str = ""
    url: str = ""
    is_fork: bool = False
    by_drew: bool = False
    base: str = ""
    default_branch: str = ""
    author: str = ""
    by_bot: bool = False
    hands_off: bool = False
    # Of its repository.
    is_private: bool = False
