"""The watcher, the drive and the scheduler together, on one watch."""

from collections import Counter

import msgspec
from msgspec.structs import replace

from drew.chats.inbox import enqueue
from drew.claude.stream import Result
from drew.claude.summary import Summary
from drew.host.room import LOW_DISK_BYTES
from drew.model.chat import with_outbox
from drew.model.posts.prs import DriveEnded, OutOfAttempts, OutOfWakes, Stalled
from drew.model.prs.watch import FIXING
from drew.model.state import State
from drew.model.turns.turn import Outcome
from drew.prs.drive import drive
from drew.prs.observe import observe
from drew.turns.claiming import claim_or_wait
from drew.turns.settle import settle
from drew.turns.stages import stopping
from drew.wording.prs.watches import phase_words
from tests.drew.factories import CONFIG, NOW, PR, message, said, snapshot, state, watching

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
        chat = drive(observe(self.chat, PR, self.pr, True, self.config, self.now), PR, self.config, self.now)
        [watch] = chat.watches
        assert watch.phase and phase_words(watch.detail)
        if watch.fingerprint != before:
            self.acted_at = self.now
        self.state = claim_or_wait(self.state.with_chat(chat), self.config, self.now, (), None, LOW_DISK_BYTES)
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
                self.state = self.state.with_chat(stopping(self.chat))
                self.asked_on |= {cause.fingerprint} if cause else set()
            summary = self.ending if self.ending == ANSWERED else Summary()
            self.state = settle(self.state, "A", Outcome("exited"), summary, self.config, self.now)
            self.acted_at = self.now
        assert max(self.done.values(), default=1) == 1
        assert self.wakes_alone <= self.config.drive.max_wakes

    def _read_posts(self, watch):
        self.lines += said(self.chat)
        for post in self.chat.outbox.posts:
            self.acted_at = self.now
            if isinstance(post.content, Stalled):
                self.done["escalation", watch.fingerprint] += 1
                self.asked_on.add(watch.fingerprint)
            self.gave_up |= isinstance(post.content, OutOfWakes | OutOfAttempts | DriveEnded)
        self.state = self.state.with_chat(with_outbox(self.chat, posts=()))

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
