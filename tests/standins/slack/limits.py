"""Slack's rate limits."""

import math
import time
from collections import defaultdict, deque

# Tier 1 is "1+ a minute" with bursts tolerated; a start-up check followed by a connection has to fit.
CALLS_A_MINUTE = {1: 5, 2: 20, 3: 50, 4: 100}
POST_BURST = 3


class RateLimits:
    """Each method counts a call and returns 0, or returns the whole seconds to wait."""

    def __init__(self):
        self._recent_calls = defaultdict(deque)
        self._caught_up_at = {}

    def admit_call(self, method, tier):
        now, recent = time.monotonic(), self._recent_calls[method]
        while recent and recent[0] + 60 <= now:
            recent.popleft()
        if len(recent) >= CALLS_A_MINUTE[tier]:
            return math.ceil(recent[0] + 60 - now)
        recent.append(now)
        return 0

    def admit_post(self, channel):
        now = time.monotonic()
        caught_up_at = max(now, self._caught_up_at.get(channel, now))
        if caught_up_at > now + POST_BURST - 1:
            return 1
        self._caught_up_at[channel] = caught_up_at + 1
        return 0
