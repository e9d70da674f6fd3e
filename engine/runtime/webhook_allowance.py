"""Anyone can cause a webhook, so webhooks get only so many readings of GitHub. The tick finds the rest."""

from collections import deque

_WINDOW_S = 600


class WebhookAllowance:
    def __init__(self, most_reads: int) -> None:
        self._read_at: deque[float] = deque(maxlen=most_reads)

    def take(self, now: float) -> bool:
        """Whether one more reading may be made. If so, it is counted."""
        # `abs`, so that a clock that is set back does not hold readings up for that long.
        if len(self._read_at) == self._read_at.maxlen and abs(now - self._read_at[0]) < _WINDOW_S:
            return False
        self._read_at.append(now)
        return True
