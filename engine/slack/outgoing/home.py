"""Shows a person their work in the Home tab, and finds out which channels they are in."""

from drew.chats.my_work import Viewer, channels_with_work, work_in_private
from drew.config.schema import Config
from drew.errors import Unavailable
from drew.model.state import State
from drew.slack.incoming.people import Person
from drew.slack.outgoing.home import MOST_IN_VIEW, home_view, opened_by
from drew.slack.values import Json
from engine.ports.slack import SlackRefused, SlackWorkspace
from engine.runtime.lanes import Lanes, drop_step
from engine.store.ledger import Ledger

# Slack allows about 100 calls a minute for members.
_MOST_CHANNELS = 20
# By then nobody is looking any more, and the next opening asks again.
_OUTAGE_LIMIT_S = 60


async def viewer_for(slack: SlackWorkspace, state: State, config: Config, person: Person) -> Viewer:
    """Slack is asked each time, because someone may just have left a channel."""
    ids = person.ids
    channels = channels_with_work(state, Viewer(ids), config)
    joined, is_complete = set(), len(channels) <= _MOST_CHANNELS
    for channel in channels[:_MOST_CHANNELS]:
        try:
            if not set(ids).isdisjoint(await slack.members(channel)):
                joined.add(channel)
        except SlackRefused:
            is_complete = False
        except Unavailable:
            return Viewer(ids, frozenset(joined), is_complete=False)
    return Viewer(ids, frozenset(joined), is_complete)


class HomeTab:
    """Nothing of it is in the ledger: a view that a crash loses is made at the next opening."""

    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._opened_by: set[str] = set()
        self.lanes = Lanes("home", ledger, lambda: sorted(self._opened_by), self._publish, drop_step, _OUTAGE_LIMIT_S)

    def on_event(self, event: Json) -> None:
        if user := opened_by(event):
            self._opened_by.add(user)
            self.lanes.wake()

    async def _publish(self, user: str) -> None:
        self._opened_by.discard(user)
        person, work = await self._slack.person(user), None
        if person.membership == "member":
            viewer = await viewer_for(self._slack, self._ledger.state, self._config, person)
            work = work_in_private(self._ledger.state, viewer, self._config, MOST_IN_VIEW)
        await self._slack.publish_home(user, home_view(work))
