"""Holds every chat to the config in force, and tells it once of each thing that it loses or gets back.

`apply` ends every event with `with_chats_conformed`. So whatever brings work into the ledger (a message, the archive, a
rebuild, a turn's record), no commit holds a watch, a message, a post or a run that its chat may not have.
"""

import functools

from msgspec.structs import replace

from drew.chats.inbox import keeping_only
from drew.chats.upkeep.set_aside import with_work_set_aside, with_work_taken_back
from drew.config.schema import Config
from drew.model.access import RestrictionReason, allows
from drew.model.chat import Chat, with_run, with_watch
from drew.model.outbox import queue_again, queue_post
from drew.model.posts.access import (
    ApprovalVoided,
    CapLowered,
    MessagesOfFormerMembersDropped,
    Restricted,
    RestrictionLifted,
    WatchesTakenOver,
)
from drew.model.restriction import Restriction
from drew.model.state import State
from drew.permissions.in_force import is_writer, restriction_of, turn_capability
from drew.prs.arming import drop_watches
from drew.turns.stages import stopping


def with_chats_conformed(before: State | None, after: State, config: Config, now: float) -> State:
    """Looks at the chats that the step from `before` can have affected. With None, that is all of them."""
    if after is before:
        return after
    if before is None and not after.first_chat_cap_usd:
        after = replace(after, first_chat_cap_usd=config.chat_spend_cap_usd)
    if before is None or _facts_about_access(before) != _facts_about_access(after):
        affected = list(after.chats.values())
    elif after.chats is before.chats:
        return after
    else:
        affected = [chat for chat in after.chats.values() if chat is not before.chats.get(chat.id)]
    for chat in affected:
        if (conformed := _conformed(after, chat, config, now)) is not chat:
            after = after.with_chat(conformed)
    return after


def _facts_about_access(state: State) -> tuple[object, ...]:
    places = state.known_channels, state.moved_channels, state.group_dms, state.shared_with_outsiders
    return *places, state.former_members, state.grid_ids, state.github.lost_access


def _conformed(state: State, chat: Chat, config: Config, now: float) -> Chat:
    reason = restriction_of(state, chat, config)
    if chat.restriction and chat.restriction.reason != reason:
        chat = _released(state, chat, chat.restriction, reason, now)
    chat = _with_cap_in_force(state, chat, config)
    chat = _without_messages_of_former_members(state, chat)
    chat = _without_approvals_of_former_writers(state, chat, config)
    run = chat.run
    # Someone whose words have entered the turn may have ceased to be a writer.
    sent = [replace(one.message, to_review=()) for one in run.steering.steers] if run else []
    if run and not allows(ceiling := turn_capability(state, chat, [*run.messages, *sent], config), run.capability):
        chat = with_run(chat, capability=ceiling)
    return _restricted(chat, reason, now) if reason else chat


def _restricted(chat: Chat, reason: RestrictionReason, now: float) -> Chat:
    chat = with_work_set_aside(chat if chat.restriction else replace(chat, restriction=Restriction(reason=reason)))
    restriction = chat.restriction
    assert restriction
    stops_turn = restriction.is_suspension and chat.run is not None and not chat.run.is_stopping
    if stops_turn:
        chat = stopping(chat)
    if restriction.told_at or (chat.state == "done" and not restriction.holds_work):
        return chat
    chat = replace(chat, restriction=replace(restriction, told_at=now))
    if reason == "slack_off":
        # The line could be delivered only when it is no longer true.
        return chat
    line = Restricted(
        reason=reason,
        stopped_turn=stops_turn,
        watches=len(restriction.watches),
        messages=sum(not message.cause for message in restriction.messages),
        posts=len(restriction.posts),
    )
    return queue_post(chat, line)


def _released(state: State, chat: Chat, old: Restriction, next_reason: RestrictionReason | None, now: float) -> Chat:
    """Ends a restriction. If another follows, that sets the work aside again, and its line is the only one."""
    chat = replace(with_work_taken_back(chat), restriction=None)
    if old.watches or old.messages:
        chat = replace(chat, state="active", updated_at=now)
    if next_reason is None:
        others = [watch for other in state.chats.values() if other.id != chat.id for watch in other.watches]
        branches = {(watch.repo, watch.branch) for watch in others}
        taken_over = [watch for watch in chat.watches if (watch.repo, watch.branch) in branches]
        chat = drop_watches(chat, taken_over) if taken_over else chat
        for watch in chat.watches:
            # The time on hold is no stall.
            chat = with_watch(chat, replace(watch, drive=replace(watch.drive, began_at=now, still_since=now)))
        if old.told_at and (chat.state == "active" or old.posts):
            chat = queue_post(chat, RestrictionLifted(len(chat.watches)))
        if taken_over:
            chat = queue_post(chat, WatchesTakenOver(tuple(watch.label for watch in taken_over)))
    return functools.reduce(queue_again, old.posts, chat)


def _with_cap_in_force(state: State, chat: Chat, config: Config) -> Chat:
    """A lower `chat_spend_cap_usd` replaces the chat's cap, raises and all. A higher one can only add to it."""
    configured_usd, budget = config.chat_spend_cap_usd, chat.budget
    before_usd = chat.configured_cap_usd or state.first_chat_cap_usd or configured_usd
    if chat.state == "done" or before_usd == configured_usd:
        return chat
    chat = replace(chat, configured_cap_usd=configured_usd)
    if chat.routine and (configured_usd > before_usd or budget.cap_usd <= configured_usd):
        # Its routine has given it a cap of its own, which this setting may lower and never raise.
        return chat
    if configured_usd > before_usd:
        return replace(chat, budget=replace(budget, cap_usd=max(budget.cap_usd, configured_usd)))
    budget = replace(budget, cap_usd=configured_usd)
    return queue_post(replace(chat, budget=budget), CapLowered(configured_usd, budget.is_used_up))


def _without_messages_of_former_members(state: State, chat: Chat) -> Chat:
    kept = tuple(message for message in chat.pending if message.author not in state.former_members)
    if dropped := len(chat.pending) - len(kept):
        return queue_post(keeping_only(chat, kept), MessagesOfFormerMembersDropped(dropped))
    return chat


def _without_approvals_of_former_writers(state: State, chat: Chat, config: Config) -> Chat:
    for watch in chat.watches:
        if watch.offer and watch.offer.approved_by and not is_writer(state, config, watch.offer.approved_by, chat):
            unapproved = replace(watch, offer=replace(watch.offer, approved_by=""))
            chat = queue_post(with_watch(chat, unapproved), ApprovalVoided(watch.label))
    return chat
