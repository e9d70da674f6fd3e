"""A pull request's auto-merge, which the gateway turns off before the agent changes that pull request."""

from typing import Literal

from drew.model.stored import Stored

StopStage = Literal["asked", "off", "failed"]


class AutoMerge(Stored, frozen=True):
    """`enabled_at` tells one setting from the next, if someone turns it on again."""

    pr: int
    url: str
    enabled_at: str


class AutoMergeStop(Stored, frozen=True):
    auto_merge: AutoMerge
    stage: StopStage
    # In lower case. Empty in the chat's first repository.
    repo: str = ""
