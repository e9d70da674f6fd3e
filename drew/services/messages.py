"""What a turn's sandbox and its host say to each other about services."""

from msgspec import Struct

from drew.model.turns.turn import ServiceFault
from drew.services.readiness import Listener

PATH = "/services"


class Request(Struct, frozen=True):
    """The first starts them. It is repeated until they are ready, also to an engine that has started since."""

    # The TCP ports that are open in the network which they share with the turn.
    listeners: tuple[Listener, ...] = ()
    # The turn is ending, and asks only which of them have exited.
    is_last: bool = False


class Reply(Struct, frozen=True):
    # Empty once there is nothing more to wait for.
    doing: str = ""
    # For the agent.
    lines: tuple[str, ...] = ()
    faults: tuple[ServiceFault, ...] = ()
