"""Notes what each turn and the router add to a day's spend, and whom and what that was for."""

from datetime import datetime

from msgspec.structs import replace

from drew.model.activity import Running
from drew.model.chat import Chat, sponsors_of
from drew.model.history import Charge
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Watch
from drew.model.state import State
from drew.permissions.budgets.spend import day_of

_ROUTER_HOURS_KEPT_S = 8 * 86400


def charged_usd(chat: Chat) -> float:
    """All that the chat has added to `spend_by_day`."""
    return chat.budget.spent_usd + (chat.run.in_day_spend_usd if chat.run else 0)


def person_of(message: Message) -> str:
    return message.routine or message.author


def usual_person(chat: Chat) -> str:
    """For work that no message of a person's can be found for."""
    sponsor = sponsors_of(chat)[0]
    return chat.routine if chat.routine and sponsor == chat.requester else sponsor


def with_name_of(chat: Chat, message: Message | None) -> Chat:
    if message is None or not message.author_name or message.author == chat.requester:
        return chat
    names = chat.history.names | {message.author: message.author_name}
    return replace(chat, history=replace(chat.history, names=names))


def with_turn_charged(before: Chat, chat: Chat, now: float) -> Chat:
    """`before` had a turn running, and the step to `chat` may have cost something or ended it."""
    run = before.run
    added_usd = round(charged_usd(chat) - charged_usd(before), 6)
    if run is None or (not added_usd and chat.run and chat.run.number == run.number):
        return chat
    asked = next((message for message in run.messages if not message.cause), None)
    prs = _prs_of(chat, run)
    owners = [record.person for record in chat.history.watches if record.key in prs]
    person = person_of(asked) if asked else owners[-1] if owners else usual_person(chat)
    day = day_of(now)
    own = {charge.day: charge for charge in chat.history.charges if charge.turn == run.number}
    if added_usd or not own:
        usd = round(added_usd + (own[day].usd if day in own else 0), 6)
        own[day] = Charge(
            turn=run.number, at=round(now, 3), day=day, usd=usd, person=person, could_write=run.capability == "write"
        )
    # What the turn was for is clearest at its end: by then it may have opened a pull request.
    others = (charge for charge in chat.history.charges if charge.turn != run.number)
    charges = (*others, *(replace(charge, prs=prs or charge.prs) for charge in own.values()))
    return with_name_of(replace(chat, history=replace(chat.history, charges=charges)), asked)


def _prs_of(chat: Chat, run: Running) -> tuple[PrKey, ...]:
    """The first kind of evidence that there is decides."""
    named = [key for message in run.messages for key in message.to_review]
    named += [message.cause.key for message in run.messages if message.cause and message.cause.kind != "merged"]
    touched = [watch.key for watch in chat.watches if _has_touched(run, watch, chat)]
    watched = [watch.key for watch in chat.watches]
    watched += [record.key for record in chat.history.watches if record.ended_at >= run.claimed_at]
    # A follow-up to a review is about the pull request that was reviewed last.
    work = chat.latest_reviewed
    reviewed = [PrKey(work.key, one.pr) for one in work.to_review[:1] or work.merged_sources[-1:]]
    if run.capability != "write":
        return tuple(dict.fromkeys(named or reviewed or watched))
    return tuple(dict.fromkeys(named + touched or watched or reviewed))


def _has_touched(run: Running, watch: Watch, chat: Chat) -> bool:
    """The turn opened it, pushed to it, or was asked to take it on."""
    push = chat.repos[watch.repo].pushes.get(watch.branch)
    if push and push.at >= run.claimed_at:
        return True
    if watch.opened_by_drew:
        return watch.armed_at >= run.claimed_at
    return any(message.at == watch.armed_at and not message.cause for message in run.heard)


def with_router_charged(before: State, state: State, now: float) -> State:
    """By the hour, as "2027-01-31T09". Older hours are folded into their day, so that the ledger stays small."""
    if state.spend_by_day is before.spend_by_day:
        return state
    amounts = list(state.router_spend.items())
    for day, usd in state.spend_by_day.items():
        if added_usd := usd - before.spend_by_day.get(day, 0):
            amounts.append((f"{datetime.fromtimestamp(now):%Y-%m-%dT%H}" if day == day_of(now) else day, added_usd))
    oldest_kept = day_of(now - _ROUTER_HOURS_KEPT_S)
    folded: dict[str, float] = {}
    for when, usd in amounts:
        key = when if when >= oldest_kept else when.partition("T")[0]
        folded[key] = round(folded.get(key, 0) + usd, 6)
    return replace(state, router_spend=folded)
