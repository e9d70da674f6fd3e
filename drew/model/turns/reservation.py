"""Money that is set aside for a model call in flight."""

from drew.model.stored import Stored


class Reservation(Stored, frozen=True):
    worst_usd: float
    # When whoever makes the call last said that it is still in flight.
    renewed_at: float
