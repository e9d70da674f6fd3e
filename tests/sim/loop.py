"""An event loop with no I/O, whose clock jumps to the next timer and whose order of callbacks a seed decides."""

import asyncio
import contextvars
import heapq
import itertools
from functools import partial

# No run does this much in one instant, unless some task spins.
_MOST_ROUNDS_AN_INSTANT = 20_000
_run_in_context = contextvars.Context.run


class Stuck(Exception):
    """Time cannot pass: every task waits for another, or one never waits."""


class _Handle(list):
    """A context, a function and its arguments. The aids to debugging in asyncio's handles cost a tenth of a run."""

    __slots__ = ("due_s",)
    # Once it is empty, it stays in its queue, and is skipped when it comes up.
    cancel = list.clear

    def cancelled(self):
        return not self

    def when(self):
        return self.due_s


class VirtualLoop(asyncio.AbstractEventLoop):
    def __init__(self, random, on_task, on_error):
        # As a sort key, it gives each item the next random number. That is a shuffle which needs no Python frame.
        self._draw = partial(next, iter(random.random, None))
        self._on_task = on_task
        self._on_error = on_error
        self._now = 0.0
        self._ready = []
        self._timers = []
        self._order = itertools.count()

    def time(self):
        return self._now

    # Every future asks this. `bool()` is False, and needs no Python frame.
    get_debug = bool

    def is_running(self):
        return True

    def is_closed(self):
        return False

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coro, *, context=None, **options):
        task = asyncio.Task(coro, loop=self, context=context, **options)
        self._on_task(task, context)
        return task

    def call_soon(self, callback, *args, context=None):
        if context is not None:
            # Nearly every call is from a task or a future, which names its context and has no use for a handle.
            self._ready.append((context, callback, *args))
            return None
        handle = _Handle((contextvars.copy_context(), callback, *args))
        self._ready.append(handle)
        return handle

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self._now + delay, callback, *args, context=context)

    def call_at(self, when, callback, *args, context=None):
        handle = _Handle((contextvars.copy_context() if context is None else context, callback, *args))
        handle.due_s = when
        heapq.heappush(self._timers, (when, next(self._order), handle))
        return handle

    def run_in_executor(self, executor, function, *args):
        """The work is done at once, and its caller goes on in the next round."""
        future = self.create_future()
        try:
            result = function(*args)
        except (Exception, asyncio.CancelledError) as error:
            self.call_soon(lambda failure=error: future.done() or future.set_exception(failure))
        else:
            self.call_soon(lambda: future.done() or future.set_result(result))
        return future

    def call_exception_handler(self, context):
        self._on_error(context)

    def run_until_complete(self, future):
        asyncio.events._set_running_loop(self)
        try:
            rounds = 0
            while not future.done():
                if not self._ready and self._jump_to_next_timer():
                    rounds = 0
                if (rounds := rounds + 1) > _MOST_ROUNDS_AN_INSTANT:
                    raise Stuck("a task runs again and again, and never waits")
                self._run_round()
            return future.result()
        finally:
            asyncio.events._set_running_loop(None)

    def _jump_to_next_timer(self):
        """Whether any time passed."""
        while self._timers and self._timers[0][2].cancelled():
            heapq.heappop(self._timers)
        if not self._timers:
            raise Stuck("every task waits, and no timer is set")
        before, self._now = self._now, max(self._now, self._timers[0][0])
        while self._timers and self._timers[0][0] <= self._now:
            self._ready.append(heapq.heappop(self._timers)[2])
        return self._now > before

    def _run_round(self):
        """What becomes ready during a round runs in the next one, as in asyncio."""
        ready, self._ready = self._ready, []
        if len(ready) > 1:
            ready.sort(key=self._draw)
        for handle in ready:
            if handle:
                try:
                    _run_in_context(*handle)
                except (Exception, asyncio.CancelledError) as error:
                    self._on_error({"exception": error, "handle": handle})
