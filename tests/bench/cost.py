"""What a pull request's life costs, today and on release 0.1.0. Only the prompt cache runs on the script's clock."""

import contextlib
import math
import tempfile
from collections import Counter, deque
from pathlib import Path
from unittest.mock import patch

from drew.claude.prices import DEFAULT_PRICES, Price, cost_usd
from drew.control import protocol
from drew.model.turns.usage import Usage
from tests.bench import pr_life
from tests.bench.measure import new_world, row
from tests.rig import release
from tests.rig.waiting import until
from tests.standins.model import Blocks, Think
from tests.standins.prompt_cache import CHARS_PER_TOKEN, PromptCache, size_in_chars, tokens_in

_OUTPUT_TOKENS_PER_S = 60
_ANSWER = "I changed the rounding, and the tests pass. " * 20
_TICKS_TO_NOTICE = 3


class Replay:
    """Plays the model's part, and keeps each call with its time and the event that led to it."""

    def __init__(self):
        self.now = 0
        self.calls = []
        self.turns = 0
        self.ledger_usd = 0
        self._cache = PromptCache()

    def begin(self, event):
        self.now += event.after_s
        self._event, self._steps = event.name, deque(event.calls)

    def step(self, request):
        if self._steps:
            call = self._steps.popleft()
            thought = Think("." * int(call.thought_tokens * CHARS_PER_TOKEN))
            step, output, tool_s = (
                Blocks(thought, call.use),
                call.thought_tokens + tokens_in(call.use.input),
                call.tool_s,
            )
        else:
            step, output, tool_s = Blocks(_ANSWER), tokens_in(_ANSWER), 0
        step.cache, step.output_tokens = self._cache.usage(request.body, self.now), output
        self.calls.append((self._event, self.now, request.body, output))
        self.now += output / _OUTPUT_TOKENS_PER_S + tool_s
        return step

    def usages(self, cache):
        for event, now, body, output in self.calls:
            used = cache.usage(body, now)
            cached = (used["cache_read_input_tokens"], used["cache_creation_input_tokens"])
            for_an_hour = used["cache_creation"]["ephemeral_1h_input_tokens"]
            yield event, Usage(body["model"], used["input_tokens"], output, *cached, for_an_hour)

    def usd(self, prices, cache=None):
        return cost_usd((usage for _, usage in self.usages(cache or PromptCache())), prices)

    def breakdown(self, prices):
        """A write is of new text as far as the prompt has grown. The rest was cached before, and had expired."""
        parts, seen = Counter(), 0
        for _, call in self.usages(PromptCache()):
            written = cost_usd([Usage(call.model, call.input, 0, 0, call.cache_write, call.cache_write_1h)], prices)
            new_share = (call.prompt - seen) / (call.prompt - call.cache_read)
            parts["output"] += cost_usd([Usage(call.model, output=call.output)], prices)
            parts["reads"] += cost_usd([Usage(call.model, cache_read=call.cache_read)], prices)
            parts["first writes"] += written * new_share
            parts["writes after expiry"] += written * (1 - new_share)
            seen = call.prompt
        return ", ".join(f"{name} ${usd:.2f}" for name, usd in parts.items())

    def by_event(self, prices):
        usd = Counter()
        for event, call in self.usages(PromptCache()):
            usd[event] += cost_usd([call], prices)
        return usd


async def _happen(world, thread, event):
    turns = len(world.turns)

    async def has_had_its_turn():
        await world.tick()
        return len(world.turns) > turns

    if isinstance(event.does, str):
        await thread.reply(event.does)
    else:
        event.does(world, *world.github.prs())
    if event.needs_turn:
        await until(has_had_its_turn, f"a turn for: {event.name}")
    for _ in range(_TICKS_TO_NOTICE):
        await world.tick()


@contextlib.asynccontextmanager
async def _world_of(old_drew):
    async with new_world("process") as world:
        if old_drew:
            world.command, world.github.scopes = old_drew, release.GITHUB_SCOPES
        world.configure(standby_turns=None)
        # A listed host brings WebFetch.
        world.configure_repo(egress=["docs.example.com"])
        yield world


async def first_request_chars(old_drew=None):
    async with _world_of(old_drew) as world:
        await world.start(as_process=True)
        await world.run(text=pr_life.LIFE[0].does)
        return size_in_chars(world.model.requests[0].body)


async def replay_life(old_drew=None):
    replay = Replay()
    async with _world_of(old_drew) as world:
        world.repo.commit("main", pr_life.FILES)
        world.model.default = replay.step
        await world.start(as_process=True, review_cooldown_s=0.01)
        request, *later = pr_life.LIFE
        replay.begin(request)
        thread = await world.mention(request.does)
        await thread.expect(_ANSWER[:20])
        await world.tick()
        for event in later:
            replay.begin(event)
            await _happen(world, thread, event)
        world.github.prs()[0].merge()
        await world.tick()
        blocks = (block for message in replay.calls[-1][2]["messages"] for block in message["content"])
        failed = [block for block in blocks if isinstance(block, dict) and block.get("is_error")]
        assert not failed, f"The script's tool calls failed: {failed}"
        replay.ledger_usd = thread.chat.budget.spent_usd
        replay.turns = len(world.turns)
    return replay


async def pr_cost():
    ours, our_size = await replay_life(), await first_request_chars()
    with tempfile.TemporaryDirectory() as folder, patch.object(protocol, "VERSION", release.PROTOCOL_VERSION):
        old_drew = release.export_release(Path(folder))
        theirs, their_size = await replay_life(old_drew), await first_request_chars(old_drew)
    model = ours.calls[0][2]["model"]
    # Without a price of its own for reads, so they cost the documented tenth.
    prices = {model: Price(DEFAULT_PRICES[model].input, DEFAULT_PRICES[model].output)}

    def against(our_usd, their_usd):
        return f"${our_usd:.2f} against ${their_usd:.2f}: **{our_usd / their_usd:.2f}×**"

    our_usd, their_usd = ours.usd(prices), theirs.usd(prices)
    row(
        f"A pull request's life, against {release.RELEASE}",
        against(our_usd, their_usd),
        "0.5×",
        our_usd <= their_usd / 2,
    )
    row(f"The same, at {model}'s own price for reads", against(ours.usd({}), theirs.usd({})))
    everlasting = PromptCache(lifetimes_s={"5m": math.inf, "1h": math.inf})
    row("The same, if today's cache entries never expired", against(ours.usd(prices, everlasting), their_usd))
    for name, replay in (("today", ours), (release.RELEASE, theirs)):
        context = list(replay.usages(PromptCache()))[-1][1].prompt
        size = f"{replay.turns} turns, {len(replay.calls)} calls, up to {context:,} tokens"
        row(f"Where it goes, {name}", f"{size}: {replay.breakdown(prices)}")
    our_events, their_events = ours.by_event(prices), theirs.by_event(prices)
    for event in pr_life.LIFE:
        row(f"- {event.name}", f"${our_events[event.name]:.2f} against ${their_events[event.name]:.2f}")
    error = abs(ours.ledger_usd / ours.usd({}) - 1)
    row("The ledger's spend, against the stand-in's bill", f"{error:.2%} off", "1%", error <= 0.01)
    row("The first request", f"{our_size:,} against {their_size:,} characters", "30,000", our_size <= 30_000)
