"""Plays events through `apply`, with a clock, so that a test can ask for the report on them."""

from itertools import count

from msgspec.structs import replace

from drew.claude.prices import cost_usd
from drew.claude.summary import Summary
from drew.events.apply import apply
from drew.events.operator import WatchAdded
from drew.events.prs import PrsRead
from drew.events.spend import RouterReserved, RouterSettled
from drew.events.turns import GatewayRecorded, TurnEnded
from drew.github.pr_facts import PrFacts
from drew.github.snapshot import Check
from drew.model.prs.pr_key import PrKey
from drew.model.turns.turn import Outcome, TurnId
from drew.model.turns.usage import Usage
from drew.permissions.budgets.model_calls import UsageMetered
from drew.permissions.records import PrOpened
from drew.prs.readings import PrReading
from drew.report.figures import make_report
from drew.turns.claiming import claim
from tests.drew.factories import CONFIG, NOW, message, snapshot, state

HOUR, DAY = 3600, 86400
RED = {"checks": (Check(name="test", state="failed", required=True),), "merge_state": "BLOCKED"}
_MODEL = "claude-sonnet-4-5"
_USD_PER_TOKEN = cost_usd([Usage(_MODEL, output=1000)], {}) / 1000


def shop(number):
    return PrKey("acme/shop", number)


def facts(key):
    return PrFacts(key=key, state="open", branch=f"b{key.number}", url="https://pr")


class Story:
    def __init__(self, *chats, **settings):
        repos = (*CONFIG.repos, replace(CONFIG.repos[0], name="acme/api"))
        self.state, self.config, self.now = state(*chats), replace(CONFIG, repos=repos, **settings), NOW
        self._keys = map(str, count())

    def apply(self, *events):
        for event in events:
            self.state = apply(self.state, event, self.config, self.now).state

    def wait(self, seconds):
        self.now += seconds

    def _turn(self, chat_id):
        return TurnId(chat_id, self.state.chats[chat_id].turns)

    def begin(self, chat_id, author="U1", capability="write", **details):
        self.wait(1)
        asked = message(author=author, at=self.now, **details)
        self.state = self.state.with_chat(claim(self.state.chats[chat_id], (asked,), capability, self.now))

    def spend(self, chat_id, usd):
        usage = Usage(_MODEL, output=round(usd / _USD_PER_TOKEN))
        self.apply(GatewayRecorded(self._turn(chat_id), UsageMetered(next(self._keys), usage)))

    def end(self, chat_id):
        self.apply(TurnEnded(chat_id, Outcome("exited"), Summary()))

    def turn(self, chat_id, usd, opens=(), **details):
        self.begin(chat_id, **details)
        self.spend(chat_id, usd)
        self.apply(*(GatewayRecorded(self._turn(chat_id), PrOpened(facts(key))) for key in opens))
        self.end(chat_id)

    def route(self, usd):
        key = next(self._keys)
        self.apply(RouterReserved(key, 1), RouterSettled(key, usd))

    def watch(self, chat_id, key):
        self.apply(WatchAdded(self.state.chats[chat_id], facts(key)))

    def read(self, chat_id, key, **changes):
        chat, old = self.state.chats[chat_id], self.now - DAY
        pr = snapshot(number=key.number, branch=f"b{key.number}", committed_at=old, updated_at=old, **changes)
        turns = None if chat.run else chat.turns
        self.apply(PrsRead([PrReading(chat_id=chat_id, key=key, snapshot=pr, turns=turns, is_fresh=True)]))

    def report(self, since=NOW - DAY, archived=()):
        made = make_report(self.state, archived, self.config, since, self.now)
        parts = made.spend
        total_usd = parts.driving_usd + parts.reviews_usd + parts.no_pr_usd + parts.router_usd + parts.unknown_usd
        assert abs(total_usd - parts.total_usd) < 1e-5
        return made
