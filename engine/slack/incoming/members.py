"""Notices that someone on whose word a chat works has been deactivated or made a guest, or is a member again."""

from drew.slack.access import PersonSeen
from drew.slack.incoming.people import people_relied_on
from engine.ports.slack import SlackWorkspace
from engine.runtime.tasks import for_each
from engine.store.ledger import Ledger


async def review_members(ledger: Ledger, slack: SlackWorkspace) -> None:
    """The adapter remembers each person for some minutes, so most ticks make no call."""

    async def review(user: str) -> None:
        ledger.apply(PersonSeen(await slack.person(user)))

    await for_each(people_relied_on(ledger.state), review)
