"""Messages that came while a turn was running, and what that turn has to do with them."""

from drew.model.access import Capability
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.stored import Stored


class Steer(Stored, frozen=True, kw_only=True):
    """A message that is sent into the running turn. It stays pending until the turn's result shows it was taken."""

    message: Message
    interrupts: bool = False
    # It was written before a correction that the turn has already been sent.
    is_late: bool = False


class Gains(Stored, frozen=True, kw_only=True):
    """What messages have added to their chat's reach. Repositories are in lower case."""

    prs: tuple[PrKey, ...] = ()
    issues: tuple[PrKey, ...] = ()
    repos: tuple[str, ...] = ()
    # Those that it could only read before.
    writable_repos: tuple[str, ...] = ()


class Steering(Stored, frozen=True, kw_only=True):
    # In the order of sending.
    steers: tuple[Steer, ...] = ()
    # The ids of the pending messages that need nothing which this turn lacks.
    fitting: tuple[str, ...] = ()
    # The turn's grant leaves these out.
    withheld: Gains = Gains()


class AnsweredEarly(Stored, frozen=True):
    """A turn with this capability took a correction, and ended before the router had read it."""

    message_id: str
    capability: Capability
