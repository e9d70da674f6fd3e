class DrewError(Exception):
    """A problem that a person can fix. Its message names the cause and the fix, and is shown with no traceback."""


class Unavailable(Exception):
    """A service that DREW needs is down or busy. The same call may work later."""

    def __init__(self, cause: str, retry_after_s: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_s = retry_after_s
