import asyncio
import inspect
import time


async def until(look, what="the condition", timeout_s=90):
    """The first truthy value of `look()`. `what` may be a function, to describe the state at the failure."""
    began = time.monotonic()
    while True:
        looked_at = time.monotonic()
        found = look()
        if found := (await found if inspect.isawaitable(found) else found):
            return found
        now = time.monotonic()
        waited_s, look_s = now - began, now - looked_at
        assert waited_s < timeout_s, f"Timed out waiting for {what() if callable(what) else what}"
        # A long wait, or a look that costs much, looks less often, and leaves the CPU to what it waits for.
        await asyncio.sleep(min(max(0.002, waited_s / 100, look_s * 5), 0.05))
