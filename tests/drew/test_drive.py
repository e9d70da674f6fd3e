"""The watcher, the drive and the scheduler together, on arbitrary histories."""

from collections import Counter

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from drew.chat import with_run
from drew.drive import drive
from drew.intake import enqueue
from drew.observe import observe
from drew.schedule import schedule
from drew.settle import settle
from drew.snapshot import Check
from drew.state import State
from drew.stream import Result, Summary
from drew.turn import Outcome
from drew.watch import FIXING
from tests.drew.factories import CONFIG, NOW, comment, message, review, snapshot, state, watching

TICK_S = 150
SETTINGS = replace(CONFIG, drive=replace(CONFIG.drive, max_wakes=2, max_fix_attempts=3, lifetime_s=30_000))
ANSWERED = Summary(True, True, result=Result(result="Done."))


class History:
    """One watch, with everything that it did written down apart from the ledger."""

    def __init__(self, config=SETTINGS):
        self.config, self.state, self.now, self.pr = config, state(watching()), NOW, snapshot()
        self.done = Counter()
        self.lines = []
        self.wakes_alone = 0
        self.acted_at = NOW
        self.asked_on = set()
        self.gave_up = False
        self.ending = ANSWERED

    @property
    def chat(self):
        return self.state.chats["A"]

    def tick(self):
        before = self.chat.watches[0].fingerprint
        chat = drive(observe(self.chat, 1, self.pr, True, self.config, self.now), 1, self.config, self.now)
        assert drive(chat, 1, self.config, self.now) == chat or chat.posts
        [watch] = chat.watches
        assert watch.phase and watch.reason
        if watch.fingerprint != before:
            self.acted_at = self.now
        self.state = schedule(self.state.with_chat(chat), self.config, self.now, (), None)
        self._finish_turn(watch)
        self._read_posts(watch)
        window_s = self.config.drive.ci_stall_after_s if watch.checks_running else self.config.drive.stall_after_s
        a_person_knows = watch.fingerprint in self.asked_on or self.gave_up
        if watch.phase in (*FIXING, "ci") and not a_person_knows:
            assert self.now - self.acted_at <= 2 * window_s + TICK_S

    def _finish_turn(self, watch):
        if run := self.chat.run:
            if cause := run.messages[0].cause:
                assert watch.phase in (*FIXING, "ci")
                self.done[cause.kind, cause.fingerprint] += 1
                self.wakes_alone += cause.kind == "wake"
                self.gave_up &= not (cause.kind == "event" and self.chat.watches[0].drive.gave_up == "")
            if self.ending == "stopped":
                self.state = self.state.with_chat(with_run(self.chat, stopping=True))
                self.asked_on |= {cause.fingerprint} if cause else set()
            summary = self.ending if self.ending == ANSWERED else Summary()
            self.state, _ = settle(self.state, "A", Outcome("exited"), summary, self.config, self.now)
            self.acted_at = self.now
        assert max(self.done.values(), default=1) == 1
        assert self.wakes_alone <= self.config.drive.max_wakes

    def _read_posts(self, watch):
        for post in self.chat.posts:
            self.acted_at = self.now
            self.lines.append(post.text)
            if "needs you" in post.text:
                self.done["escalation", watch.fingerprint] += 1
                self.asked_on.add(watch.fingerprint)
            self.gave_up |= any(words in post.text for words in ("keep trying", "still fails", "stop chasing"))
        self.state = self.state.with_chat(replace(self.chat, posts=()))

    def wait(self, ticks):
        for _ in range(ticks):
            self.now += TICK_S
            self.tick()

    def do(self, action, value):
        match action:
            case "snapshot":
                if value.checks != self.pr.checks and self.chat.watches[0].checks_running:
                    self.acted_at = self.now
                self.pr = value
                self.tick()
            case "wait":
                self.wait(value)
            case "reply":
                self.state = self.state.with_chat(enqueue(self.chat, message(at=self.now, may_write=True)))
                self.wakes_alone, self.gave_up, self.acted_at = 0, False, self.now
            case "restart":
                self.state = msgspec.json.decode(msgspec.json.encode(self.state), type=State)
            case "pause":
                self.state = replace(self.state, paused=value)
            case "turns end":
                self.ending = value


def mostly(usual, *others):
    return st.sampled_from([usual, usual, usual, *others])


snapshots = st.builds(
    snapshot,
    head=st.sampled_from(["h1", "h2", "h3", "h4"]),
    in_queue=mostly(False, True),
    is_draft=mostly(False, True),
    mergeable=mostly("MERGEABLE", "CONFLICTING"),
    merge_state=mostly("CLEAN", "BLOCKED", "BEHIND"),
    checks=st.lists(
        st.builds(
            Check, name=st.sampled_from("ab"), state=st.sampled_from(["failed", "running", "expected", "passed"])
        ),
        max_size=2,
    ).map(tuple),
    comments=mostly((), (comment(),), (comment(), comment("More."))),
    opinions=mostly((), (review("CHANGES_REQUESTED", "No."),)),
    requested=mostly((), ("bob",)),
)
actions = st.one_of(
    st.tuples(st.just("snapshot"), snapshots),
    st.tuples(st.just("wait"), st.sampled_from([1, 3, 7, 14, 60])),
    st.tuples(st.sampled_from(["reply", "restart"]), st.none()),
    st.tuples(st.just("pause"), st.booleans()),
    st.tuples(st.just("turns end"), st.sampled_from([ANSWERED, "failed", "stopped"])),
)


@settings(max_examples=300)
@given(st.lists(st.tuples(actions, st.sampled_from([0, 1, 8, 15])), max_size=25))
def test_nothing_is_done_twice_and_nothing_stuck_is_left_in_silence(steps):
    history = History()
    for (action, value), ticks in steps:
        history.do(action, value)
        history.wait(ticks)


def stuck_on(history, head):
    history.do("snapshot", snapshot(head=head, checks=(Check(name="a", state="expected"),)))
    history.wait(20)


def test_the_wake_budget_ends_in_one_line_and_a_reply_renews_it():
    history = History()
    for head in ("h1", "h2", "h3", "h4"):
        stuck_on(history, head)
    assert history.wakes_alone == 2 and sum("keep trying" in line for line in history.lines) == 1
    history.do("reply", None)
    history.wait(10)
    assert history.wakes_alone == 1


def test_after_its_lifetime_the_backstop_ends_with_one_line_and_a_new_event_arms_it_again():
    history = History()
    history.wait(400)
    stuck_on(history, "h2")
    assert sum("stop chasing" in line for line in history.lines) == 1 and not history.done
    history.do("snapshot", snapshot(head="h2", checks=(Check(name="a", state="failed"),)))
    history.wait(20)
    assert [kind for kind, _ in history.done] == ["event", "wake", "escalation"]
