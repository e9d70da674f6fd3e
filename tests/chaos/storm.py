"""Kills a real engine at seeded moments under a mixed load, then checks the stand-ins' own records."""

import asyncio
import contextlib
import random
import re
from collections import Counter

from drew.control.protocol import Tick
from tests.rig.agent import open_pr, push_new
from tests.rig.waiting import until
from tests.standins.model import Fail, Hold, bash

THREADS = 6
STANDBY_TURNS = 2
CALL_USD = 0.006
WHY_NOT = ("went away before it finished", "The turn failed", "could not clone")


class Storm:
    def __init__(self, world, seed):
        self.world = world
        self.random = random.Random(seed)
        self.faults = random.Random(f"faults {seed}")
        self.threads = []
        self.sent = {}
        self.tally = Counter()
        self._late = []
        # By session. The API bills a call that it has taken up, whether or not its answer arrives.
        self._billed = Counter()
        self._held = None

    async def rage(self, kills):
        world = self.world
        # Which warnings the injected faults cause is a matter of chance.
        world.expect_warnings("")
        world.configure(tick_s=1, max_running_turns=3, chat_max_workspaces=4, standby_turns=STANDBY_TURNS)
        world.configure(profiles={"review": {"env": {"CLAUDE_CODE_MAX_RETRIES": "10"}}})
        world.model.default = self._agent
        world.count_containers()
        await world.start(as_process=True)
        await world.call(Tick())
        world.slack.fault_hook = lambda _: self._maybe(0.12, "429", "500", "drop_before", "drop_after")
        world.github.fault_hook = lambda _: self._maybe(0.05, "502", "drop_after")
        for number in range(kills):
            for _ in range(self.random.randint(1, 2)):
                await self._send()
            await asyncio.sleep(self.random.choice([0.05, 0.6, 2]) * self.random.random())
            if number % 3 == 0:
                await self._until_a_call_is_in_flight()
            await world.kill()
            self.tally["kills"] += 1
            if self.random.random() < 0.3:
                await self._send()
            await world.start(as_process=True, wait_for_slack=False)
            while self._late:
                await world.slack.deliver(*self._late.pop())
        await self._calm()

    async def _until_a_call_is_in_flight(self):
        """The stand-in answers at once, so a kill at a random moment would seldom cut a call."""
        held = self._held = Hold()
        await self._send("sent")
        with contextlib.suppress(TimeoutError):
            await held.reached()
        self._held = None

    def _maybe(self, chance, *faults):
        fault = self.faults.choice(faults) if self.faults.random() < chance else None
        self.tally["injected faults"] += bool(fault)
        return fault

    async def _send(self, fate=None):
        world, tag = self.world, f"m{len(self.sent)}x"
        text = f"<@{world.slack.bot_user}> " + (
            f"fix the bug {tag}" if self.random.random() < 0.25 else f"what is {tag}?"
        )
        fate = fate or self.random.choice(["sent", "sent", "doubled", "delayed", "dropped"])
        deliver = fate in ("sent", "doubled")
        if (len(self.threads) < THREADS and self.random.random() < 0.5) or not self.threads:
            self.threads.append(thread := await world.thread(text, deliver=deliver))
            ts = thread.ts
        else:
            thread = self.random.choice(self.threads)
            ts = await thread.say(text, deliver=deliver)
        self.sent[tag] = thread
        if fate in ("doubled", "delayed"):
            self._late.append((thread.channel, ts))

    async def _agent(self, request):
        """Does one piece of work, and then names the messages that it was given."""
        if status := self._maybe(0.04, 429, 500):
            return Fail(status)
        self._billed[request.session] += 1
        if self._held:
            await self._held.wait()
        given = "\n".join(line for line in request.prompt.splitlines() if not line.startswith((">", "[DREW]")))
        tags = re.findall(r"m\d+x", given)
        if "tool_result" in str(request.body["messages"][-2:]).rpartition("[DREW]")[2] or not tags:
            return f"Handled {' '.join(tags)}."
        branch = f"drew/{tags[0]}"
        return bash(f"{push_new(branch, tags[0])} && {open_pr(branch)}" if "fix the bug" in given else "sleep 0.2")

    async def _calm(self):
        world = self.world
        world.slack.fault_hook = world.github.fault_hook = None
        # A new engine has a full allowance for reading Slack, so one tick reads every thread.
        await world.stop()
        await world.start(as_process=True, tick_s=1e6)

        async def is_quiet():
            await world.call(Tick())
            await asyncio.sleep(0.3)
            return world.running.is_idle() and not any(chat.pending for chat in world.state.chats.values())

        await until(is_quiet, lambda: f"the engine to finish: {world.state}", timeout_s=110)
        await until(lambda: len(world.containers.list()) <= STANDBY_TURNS, "all but the waiting containers to go")
        # It removes only those that it keeps waiting, so an orphan would stay.
        await world.stop()
        await until(lambda: not world.containers.list(), "every container to go", timeout_s=20)

    def check(self):
        self.check_posts()
        self._check_work()
        self.check_spend()

    def check_posts(self):
        deliveries = Counter(
            post["metadata"]["event_payload"]["delivery"] for post in self.world.slack.posts if "metadata" in post
        )
        assert set(deliveries.values()) == {1}, "a post is doubled"
        self.tally["posts"] += len(deliveries)

    def _check_work(self):
        world = self.world
        for thread in self.threads:
            answers = Counter(
                tag for post in thread.posts if post.startswith("Handled") for tag in re.findall(r"m\d+x", post)
            )
            ours = [tag for tag, sent_in in self.sent.items() if sent_in is thread]
            assert set(answers.values()) <= {1} and set(answers) <= set(ours), f"a message had two turns: {answers}"
            unanswered = [tag for tag in ours if tag not in answers]
            failed = [turn.record for turn in world.turns if turn.record.result == "failed"]
            for tag in unanswered:
                [record] = [record for record in failed if any(tag in message.text for message in record.messages)]
                assert any(why in post and why in record.reply for post in thread.posts for why in WHY_NOT), record
            self.tally.update({"answered": len(answers), "told why not": len(unanswered)})
        assert world.most_containers_at_once == 1
        watched = [watch.pr for chat in world.state.chats.values() for watch in chat.watches]
        assert sorted(watched) == [pr.number for pr in world.github.prs()], "a PR is orphaned"
        self.tally.update({"messages": len(self.sent), "PRs": len(watched)})

    def check_spend(self):
        """Calls are counted, session by session. In a total of dollars, a high estimate would hide a lost call."""
        world, counted, charged_usd = self.world, Counter(), Counter()
        records = [turn.record for turn in world.turns]
        for record in records:
            counted[record.session_id] += len(record.model_calls)
            charged_usd[record.session_id] += record.cost_usd
        uncounted = self._billed - counted
        assert not uncounted, f"a model call is not counted, in the sessions {dict(uncounted)}"
        assert all(charged_usd[session] > calls * CALL_USD - 1e-4 for session, calls in self._billed.items())
        estimated = sum(call.estimated for record in records for call in record.model_calls)
        assert counted.total() - estimated <= len(world.model.served), "a model call is counted twice"
        spent_usd = sum(chat.budget.spent_usd for chat in world.state.chats.values())
        assert abs(charged_usd.total() - spent_usd) < 1e-4
        assert abs(sum(world.state.spend_by_day.values()) - spent_usd) < 1e-4
        self.tally.update(
            {
                "model calls": self._billed.total(),
                "calls not counted": uncounted.total(),
                "calls counted by estimate": estimated,
                "dollars billed": round(self._billed.total() * CALL_USD, 2),
                "dollars counted": round(spent_usd, 2),
            }
        )
