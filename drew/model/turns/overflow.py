"""A turn that was stopped for what it wrote to the disk."""

from typing import Literal

from drew.model.stored import Tagged

# Past the repository's `disk`, or about to fill the machine's.
OverflowCause = Literal["limit", "host"]


class Overflow(Tagged, frozen=True):
    cause: OverflowCause
    used_bytes: int
    limit_bytes: int
    # What the turn had written that was deleted, because no other turn could have started.
    deleted: tuple[str, ...] = ()
