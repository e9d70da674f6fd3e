import asyncio
import inspect
import time


async def until(look, what="the condition", timeout_s=30):
    """The first truthy value of `look()`. `what` may be a function, to describe the state at the failure."""
    deadline = time.monotonic() + timeout_s
    while True:
        found = look()
        if found := (await found if inspect.isawaitable(found) else found):
            return found
        assert time.monotonic() < deadline, f"Timed out waiting for {what() if callable(what) else what}"
        await asyncio.sleep(0.005)
