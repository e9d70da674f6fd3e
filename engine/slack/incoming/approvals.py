"""Check marks on `ready` posts, from events and from the catch-up's reading of threads."""

from drew.config.schema import Config
from drew.slack.access import PersonSeen
from drew.slack.events import CheckMarkAdded
from drew.slack.incoming.people import is_writer
from drew.slack.threads import offer_at, thread_of
from drew.slack.values import Json
from engine.ports.slack import SlackWorkspace
from engine.slack.recovery.comparison import Comparison
from engine.store.ledger import Ledger

_CHECK_MARKS = ("white_check_mark", "heavy_check_mark")


class Approvals:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace, comparison: Comparison) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._comparison = comparison

    async def on_event(self, event: Json) -> None:
        match event:
            case {"type": "reaction_added", "user": user, "reaction": name, "item": {"channel": channel, "ts": ts}}:
                await self._on_reaction(channel, ts, name, user)

    async def on_message(self, message: Json, channel: str) -> None:
        for reaction in message.get("reactions") or ():
            for user in reaction.get("users") or ():
                await self._on_reaction(channel, message["ts"], reaction["name"], user)

    async def _on_reaction(self, channel: str, ts: str, name: str, user: str) -> None:
        offer = offer_at(self._ledger.state, channel, ts)
        if name not in _CHECK_MARKS or not offer:
            return
        await self._comparison.ensure(thread_of(offer[0]).id)
        person = await self._slack.person(user)
        if is_writer(person, self._config):
            self._ledger.apply(PersonSeen(person))
            self._ledger.apply(CheckMarkAdded(channel, ts, user))
