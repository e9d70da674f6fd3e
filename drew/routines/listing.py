"""A schedule or a trigger as `drew schedules` and the console list it."""

from msgspec import Struct

from drew.model.access import Capability
from drew.model.routines.routine import RoutineId


class RoutineRow(Struct, frozen=True, kw_only=True):
    """What it does. `State.routines` has how it has fared."""

    id: RoutineId
    # When it fires, in a few words.
    rule: str
    # That of a schedule's rule.
    timezone: str = ""
    # Empty if its runs are in the terminal.
    channel: str
    repo: str
    prompt: str
    capability: Capability
    # 0 stands for `chat_spend_cap_usd`.
    cap_usd: float = 0
    # Empty for one in the config.
    maker: str = ""
    # Only a schedule that is not paused has one.
    next_at: float | None = None
