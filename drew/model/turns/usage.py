"""The tokens of a model call."""

from msgspec import Struct


class Usage(Struct, frozen=True, omit_defaults=True):
    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # The part of `cache_write` that is kept for an hour.
    cache_write_1h: int = 0
    # Web searches, which the API makes itself and bills apart from the tokens.
    searches: int = 0
    fast: bool = False
    us_only: bool = False
    # Sent to a cloud's endpoint that keeps it within a region.
    regional: bool = False
    # The API gave no final count, so these figures are DREW's own, and set high.
    estimated: bool = False

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write
