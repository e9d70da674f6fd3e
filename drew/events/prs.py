"""What happens to watched pull requests."""

from collections.abc import Sequence

from msgspec import Struct

from drew.config.schema import Config
from drew.github.pr_facts import PrFacts
from drew.model.posts.prs import Merged, NotMerged
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Watch
from drew.model.state import State
from drew.prs.approval import with_approval_used
from drew.prs.arming import arm_opened
from drew.prs.readings import PrReading, with_readings
from drew.prs.rerequests import with_rerequest


class PrsRead(Struct, frozen=True):
    readings: Sequence[PrReading]


class OwnPrFound(Struct, frozen=True):
    """A pull request that the chat opened, of which the gateway's record was lost."""

    chat_id: str
    pr: PrFacts


class ReviewRerequested(Struct, frozen=True):
    chat_id: str
    key: PrKey
    review_id: str


class MergeDecided(Struct, frozen=True):
    chat_id: str
    watch: Watch
    result: Merged | NotMerged


PrEvent = PrsRead | OwnPrFound | ReviewRerequested | MergeDecided


def apply_pr_event(state: State, event: PrEvent, config: Config, now: float) -> State:
    match event:
        case PrsRead():
            return with_readings(state, event.readings, config, now)
        case OwnPrFound():
            return state.with_chat(arm_opened(state, state.chats[event.chat_id], event.pr, now))
        case ReviewRerequested():
            return state.with_chat(with_rerequest(state.chats[event.chat_id], event.key, event.review_id))
        case MergeDecided():
            chat = state.chats[event.chat_id]
            # The watch may have been dropped while GitHub merged. The approver is told all the same.
            return state.with_chat(with_approval_used(chat, chat.watch(event.watch.key) or event.watch, event.result))
