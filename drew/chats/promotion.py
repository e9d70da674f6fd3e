"""What a message, and the pull requests that it names, do to a chat."""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.commenting import can_review, for_comment, gets_only_comments, is_all_comment, is_in_review
from drew.chats.inbox import enqueue
from drew.chats.intent import MOST_LINKS, Intent, repo_for
from drew.chats.repos import with_repos_added, with_repos_writable
from drew.config.schema import Config
from drew.github.pr_facts import PrFacts
from drew.model.access import Capability, allows
from drew.model.chat import Chat, sponsors_of, with_sponsor, with_work_in
from drew.model.front_ends.origin import SlackThread
from drew.model.message import WATCHER, Message
from drew.model.outbox import queue_post
from drew.model.posts.chats import (
    DefaultRepoTaken,
    LinksLeftOut,
    NamespaceBlocked,
    NotAWriter,
    OverLimit,
    RouterFailed,
    RoutingNote,
    RoutingNotes,
)
from drew.model.posts.prs import HeadIsDefault, PrHandledElsewhere
from drew.model.state import State
from drew.permissions.budgets.spend import day_left_usd, with_cap_raised_by_reply
from drew.permissions.in_force import highest_capability
from drew.prs.arming import checkout_blocker, start_work_on, write_blocker


def promote(state: State, chat: Chat, message: Message, intent: Intent, config: Config) -> Chat | RoutingNotes:
    """The chat with the message queued, or the only reply when the message gets no chat."""
    is_new = chat.id not in state.chats and not chat.turns
    profile = config.profile(chat.profile)
    limit = highest_capability(state, chat, config)
    may_rise = allows(limit, "comment")
    left_out: list[RoutingNote] = [LinksLeftOut(intent.left_out, MOST_LINKS)] if intent.left_out else []
    chat, too_many = with_repos_added(chat, intent.repos, config)
    # A pull request or an issue to work on settles where the work belongs.
    unclear = [note for note in intent.naming.unclear if intent.has_no_known_place or not note.may_be_context]
    left_out += [*unclear, *too_many]
    is_told_not_to_push = message.may_write and intent.is_request and intent.kind == "comment"
    if intent.has_no_known_place or is_told_not_to_push:
        message = replace(message, wants_no_push=True)
    # Pushes are taken away also while the config allows none, because it may allow them again.
    may_change = may_rise or (is_told_not_to_push and chat.capability == "write")
    if intent.is_request and message.may_write and may_change and not intent.has_no_known_place:
        to_comment, to_write = _divided(chat, intent, config, limit)
        if is_new and to_write and not to_comment and _is_all_handled_elsewhere(state, chat, intent.prs):
            return RoutingNotes((*_write_blockers(state, chat, intent.prs), *left_out))
        chat, message, notes = _for_request(state, chat, message, to_comment, to_write)
    else:
        chat, notes = _for_read(chat, intent.prs)
        if intent.router_failure and day_left_usd(state, config, message.at) <= 0:
            # It waits for the daily cap, and a chat gets only one line about that.
            message = replace(message, router_failure=intent.router_failure)
        elif intent.router_failure:
            notes.append(RouterFailed(intent.router_failure))
        if intent.is_request and may_rise and not message.may_write:
            notes.append(NotAWriter(message.author))
    # A restricted chat has been told of its limit.
    if (
        intent.is_request
        and intent.kind == "change"
        and message.may_write
        and limit != "write"
        and not chat.restriction
    ):
        notes.append(OverLimit(limit, is_isolated=chat.is_isolated and limit == "comment"))
    if is_new and not message.routine and _writes_in_unnamed_repo(chat, intent, config):
        notes.append(DefaultRepoTaken(chat.repo))
    notes += left_out
    if intent.namespace_blocked:
        notes.append(NamespaceBlocked(repo_for(intent, chat.repo, config)))
    if is_new and message.may_write and chat.capability == "read" and profile.capability != "read":
        capability = "comment" if is_told_not_to_push else profile.capability
        chat = with_sponsor(replace(chat, capability=capability), message.author)
    if is_new or not any(work.started_on for work in chat.repos.values()):
        for repo in chat.repos:
            ours = (pr.key.number for pr in intent.prs if pr.key.repo == repo and pr.state != "unknown")
            chat = with_work_in(chat, repo, started_on=tuple(ours))
    if notes:
        chat = queue_post(chat, RoutingNotes(tuple(notes)))
    return enqueue(with_cap_raised_by_reply(chat, message, config), message)


def _writes_in_unnamed_repo(chat: Chat, intent: Intent, config: Config) -> bool:
    """The name of a repository that the channel does not reach is read as any other word, so it may be meant."""
    had_choice = isinstance(chat.origin, SlackThread) and len(config.repos) > 1
    return had_choice and chat.capability == "write" and not intent.prs and not intent.naming.targets


def _divided(chat: Chat, intent: Intent, config: Config, limit: Capability) -> tuple[Intent | None, Intent | None]:
    """The part of a request that gets only comments, and the part that gets pushes."""
    if is_all_comment(chat, intent, config, limit):
        return intent, None
    to_comment = tuple(pr for pr in intent.prs if gets_only_comments(chat, intent, config, pr))
    if not to_comment:
        return None, intent
    # With nothing inherited, a part that has no usable pull request does not make the chat write.
    rest = replace(intent, prs=tuple(pr for pr in intent.prs if pr not in to_comment), inherited=False)
    return replace(intent, prs=to_comment), rest if rest.prs else None


def _for_request(
    state: State, chat: Chat, message: Message, to_comment: Intent | None, to_write: Intent | None
) -> tuple[Chat, Message, list[RoutingNote]]:
    before = chat
    notes: list[RoutingNote] = []
    if to_comment:
        chat, notes = for_comment(chat, to_comment)
    if to_write:
        chat, more_notes = _for_write(state, chat, to_write, message.at)
        notes += more_notes
        if chat.capability == "write":
            chat = with_repos_writable(chat, _repos_to_change(to_write))
    if to_comment and not (to_write and chat.capability == "write"):
        ours = (pr.key for pr in to_comment.prs if pr.key.repo in chat.repos)
        message = replace(message, to_review=tuple(ours), wants_no_push=to_comment.kind == "comment")
    if chat.capability == "write" and before.capability != "write":
        # Those who asked for a review have not asked for changes.
        chat = replace(chat, sponsors=())
    elif before.capability == "write" and to_write:
        # A converted chat lists none, and a new sponsor must not take the place of those who asked before.
        chat = replace(chat, sponsors=tuple(dict.fromkeys(user for user in sponsors_of(before) if user != WATCHER)))
    if chat.capability == "comment" or (chat.capability == "write" and to_write):
        chat = with_sponsor(chat, message.author)
    return chat, message, notes


def _for_read(chat: Chat, prs: Sequence[PrFacts]) -> tuple[Chat, list[RoutingNote]]:
    readable = [pr for pr in prs if not checkout_blocker(chat, pr)]
    if chat.capability == "read":
        chat = _with_checkouts_on(chat, readable)
    others = [pr for pr in prs if not (is_in_review(chat, pr) and can_review(chat, pr))]
    return chat, [blocker for pr in others if (blocker := checkout_blocker(chat, pr))]


def _for_write(state: State, chat: Chat, intent: Intent, now: float) -> tuple[Chat, list[RoutingNote]]:
    notes = _write_blockers(state, chat, intent.prs)
    usable = [pr for pr in intent.prs if not write_blocker(state, chat, pr)]
    for pr in usable:
        if pr.state == "open" and pr.branch == pr.default_branch and not chat.watch(pr.key):
            notes.append(HeadIsDefault(pr.key))
        chat = start_work_on(chat, pr, now)
    if usable:
        return _with_checkouts_on(chat, usable), notes
    if _is_all_handled_elsewhere(state, chat, intent.prs):
        return chat, notes
    # "Fix it" on a fork's PR still gets a branch under drew/. While GitHub is away it gets nothing.
    if not intent.prs or (intent.inherited and all(pr.state != "unreachable" for pr in intent.prs)):
        chat = replace(chat, capability="write")
    return chat, notes


def _write_blockers(state: State, chat: Chat, prs: Sequence[PrFacts]) -> list[RoutingNote]:
    return [blocker for pr in prs if (blocker := write_blocker(state, chat, pr))]


def _is_all_handled_elsewhere(state: State, chat: Chat, prs: Sequence[PrFacts]) -> bool:
    """Whatever work there is to do on these pull requests is another chat's."""
    blockers = _write_blockers(state, chat, prs)
    return len(blockers) == len(prs) and any(isinstance(blocker, PrHandledElsewhere) for blocker in blockers)


def _repos_to_change(intent: Intent) -> list[str]:
    """Besides those in which it has armed a watch. Where it names a pull request, that decides what may be pushed."""
    with_prs = {pr.key.repo for pr in intent.prs}
    named = [repo for repo in intent.naming.targets if repo.lower() not in with_prs]
    return [*named, *with_prs] if intent.inherited and intent.kind == "change" else named


def _with_checkouts_on(chat: Chat, prs: Sequence[PrFacts]) -> Chat:
    """In each repository, the first of these."""
    for pr in reversed(prs):
        chat = with_work_in(chat, pr.key.repo, branch=pr.branch if pr.state == "open" else "")
    return chat
