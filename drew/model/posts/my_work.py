"""One person's chats and pull requests, as `status` outside a chat and the Home tab show them."""

from typing import Literal

from drew.model.access import Capability
from drew.model.posts.prs import PrLink
from drew.model.prs.watch import Phase
from drew.model.stored import Stored, Tagged

Need = Literal["answer", "cap", "review", "stuck", "decision"]
Doing = Literal["working", "queued", "idle"]


class WorkItem(Stored, frozen=True, kw_only=True):
    """A watched pull request, or a chat itself."""

    chat_id: str
    title: str
    # To its chat. Empty for one in the terminal.
    link: str
    # What it needs from the person.
    need: Need | None = None
    doing: Doing = "idle"
    pr: PrLink | None = None
    phase: Phase | None = None
    hands_off: bool = False
    # The access that the config has cut its chat down to, if it has.
    limit: Capability | None = None


class MyWork(Tagged, frozen=True, kw_only=True):
    # Those that wait on the person come first.
    items: tuple[WorkItem, ...] = ()
    more: int = 0
    # Others read it too, so it has nothing from another channel.
    is_only_here: bool = False
    # Some channel's chats are left out, as it is not known whether the person is in it.
    is_incomplete: bool = False
    is_unmapped: bool = False
