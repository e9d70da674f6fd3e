"""Posts about the issues and the references in a message."""

from typing import Literal

from drew.model.prs.pr_key import PrKey
from drew.model.stored import Tagged


class IssueUnusable(Tagged, frozen=True):
    issue: PrKey
    reason: Literal["closed", "moved", "gone", "hidden", "discussion"]


class TakenAsReference(Tagged, frozen=True):
    """The message left it open whether DREW is to work on these pull requests."""

    prs: tuple[PrKey, ...]


IssueNote = IssueUnusable | TakenAsReference
