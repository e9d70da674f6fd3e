"""New ids, which are the only random values that the engine's parts use."""

from collections.abc import Callable

# Gives a ULID that it has not given before.
NewId = Callable[[], str]
