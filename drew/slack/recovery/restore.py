"""Brings a ledger up to what a thread in Slack shows. That changes it only if it came from a backup."""

from collections.abc import Callable, Sequence
from itertools import filterfalse, takewhile
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from drew.chats.upkeep.restore import unclaimed
from drew.chats.upkeep.set_aside import with_work_taken_back
from drew.host.paths import turn_in_chat
from drew.model.access import Capability, highest
from drew.model.activity import Idle, Waiting
from drew.model.chat import Chat, with_outbox, with_pending, with_session
from drew.model.front_ends.slack import Accepted
from drew.model.message import Message
from drew.model.outbox import queue_post, with_post_changed, with_post_delivered
from drew.model.posts.chats import CapReached, MustWait
from drew.model.posts.commands import Cancelled, NowWatching
from drew.model.posts.post import Post
from drew.model.posts.prs import WatchLine
from drew.model.posts.turns import Answer, File, FileLine, TurnLine
from drew.model.state import State
from drew.permissions.budgets.spend import with_day_spend
from drew.slack.incoming.inbox import is_known
from drew.slack.outgoing.card_messages import with_cards_found
from drew.slack.outgoing.delivery import with_loose_parts_found
from drew.slack.recovery.receipts import Receipt, digest_of
from drew.slack.recovery.restore_questions import with_questions_of
from drew.slack.recovery.restore_watches import with_watches_of
from drew.slack.recovery.shown import ShownPost, ShownThread, last_receipt, settled_by
from drew.slack.threads import chat_in, has_seen, thread_of, with_thread
from drew.slack.wire import ts_order
from drew.turns.stages import stopping


def with_thread_compared(state: State, shown: ShownThread) -> State:
    chat = chat_in(state, shown.id)
    settled = settled_by(shown, [post for post in shown.posts if chat is None or post.chat_id != chat.id])
    if chat:
        chat = _without_shown_files(chat, shown)
        state = state.with_chat(chat)
        if later := posts_ahead(chat, shown):
            settled |= settled_by(shown, later)
            state = _caught_up(state, with_work_taken_back(chat), shown, later, settled)
        state = state.with_chat(with_questions_of(state.chats[chat.id], shown, later, settled))
        state = state.with_chat(_without_shown_posts(state.chats[chat.id], shown))
        state = state.with_chat(with_cards_found(state.chats[chat.id], shown.stamps))
    return _with_settled(state, shown, settled)


def posts_ahead(chat: Chat, shown: ShownThread) -> list[ShownPost]:
    """The posts that Slack has and the chat has not sent, if any of them is one that the chat does not know of."""
    sent = _number(chat.outbox.posts[0]) - 1 if chat.outbox.posts else chat.outbox.posts_made
    later = [
        post
        for post in shown.posts_of(chat.id)
        if post.number > sent or (post.number == sent and post.card_write > thread_of(chat).card_writes)
    ]
    is_all_queued = all(any(_is_same(queued, post) for queued in chat.outbox.posts) for post in later)
    # A restored ledger can queue the very line that ended a lost turn, such as the one about the cap.
    return [] if is_all_queued and not _settles_more(chat, last_receipt(later)) else later


def _settles_more(chat: Chat, receipt: Receipt | None) -> bool:
    pending = {message.ref for message in chat.pending}
    return receipt is not None and any(ts in pending or not has_seen(chat, ts) for ts in receipt.settled)


def _number(post: Post) -> int:
    return int(post.id.rpartition("-")[2])


def _is_same(queued: Post, shown: ShownPost) -> bool:
    return queued.id == shown.post_id and (shown.receipt is None or shown.receipt.digest == digest_of(queued))


def _caught_up(state: State, chat: Chat, shown: ShownThread, later: list[ShownPost], settled: set[str]) -> State:
    last, (last_at, _) = last_receipt(later), ts_order(later[-1].ts)
    since_ts = max(thread_of(chat).since_ts, last.since_ts if last else "", key=ts_order)
    posted_turns = last.posted_turns if last else chat.turns

    def is_settled(ts: str) -> bool:
        return ts in settled or ts_order(ts) < ts_order(since_ts)

    if chat.run and not chat.run.token_hash and not chat.run.was_launched and not chat.run.is_stopping:
        chat = replace(unclaimed(chat), turns=chat.turns - (chat.run.number == chat.turns))
    has_lost_turns = last is not None and last.turns - last.is_running > chat.turns

    def is_owed(message: Message) -> bool:
        if message.ref:
            return not is_settled(message.ref)
        if message.reply_to:
            # GitHub is asked before its turn.
            return True
        # The watcher writes again what is still due.
        return not message.cause and not _is_shown_as_done(message, later)

    chat = _without_answered_run(chat, is_owed, posted_turns)
    chat = with_pending(chat, tuple(filter(is_owed, chat.pending)))
    if isinstance(chat.activity, Waiting):
        chat = replace(chat, activity=Idle())
    if has_lost_turns:
        # The session has not heard them. A new one is given the whole thread.
        chat = with_session(chat, exists=False)
    chat = _with_posts_still_owed(chat, later, is_settled, posted_turns)
    chat = with_thread(chat, since_ts=since_ts, progress=thread_of(chat).progress or shown.progress.get(chat.id))
    if last:
        chat = _with_files_still_owed(chat, last, shown)
        state, chat = _with_spend_of(state, chat, shown.posts_of(chat.id))
        chat = with_watches_of(state, _with_standing_of(chat, last, last_at), later)
    return state.with_chat(chat)


def _is_shown_as_done(message: Message, later: Sequence[ShownPost]) -> bool:
    """For the operator's message: the receipts have stopped listing it, and all that was answered by then is posted."""
    receipts = [post.receipt for post in later if post.receipt and ts_order(post.ts)[0] > message.at]
    without_it = list(takewhile(lambda receipt: message.id not in receipt.operator_ids, reversed(receipts)))
    if not without_it:
        return False
    newest, oldest = without_it[0], without_it[-1]
    return newest.posted_turns >= oldest.turns - oldest.is_running


def _without_answered_run(chat: Chat, is_owed: Callable[[Message], bool], posted_turns: int) -> Chat:
    run = chat.run
    if run is None or run.is_stopping:
        return chat
    asked = [message for message in run.messages if message.ref]
    if any(map(is_owed, asked)) or (not asked and run.number > posted_turns):
        return chat
    # Only GitHub can tell whether those asked there have had their replies, and it is asked before their next turn.
    from_github = tuple(message for message in run.messages if message.reply_to)
    chat = stopping(chat, withdrawn=True)
    return replace(chat, inbox=(*from_github, *chat.inbox))


def _with_posts_still_owed(
    chat: Chat, later: Sequence[ShownPost], is_settled: Callable[[str], bool], posted_turns: int
) -> Chat:
    """They get new numbers, as Slack has theirs. A line about a wait or a watch is queued again if it is still true."""

    def is_owed(post: Post) -> bool:
        if any(_is_same(post, shown) for shown in later):
            return False
        if post.answers:
            return not all(map(is_settled, post.answers))
        if not all(map(is_settled, post.ends)):
            return True
        if isinstance(post.content, Answer):
            return post.content.turn > posted_turns
        return not isinstance(post.content, WatchLine | MustWait | CapReached | TurnLine | FileLine | File)

    # The last post may have more parts to come.
    begun = [post for post in chat.outbox.posts if _is_same(post, later[-1])]
    made = max(chat.outbox.posts_made, *(post.number for post in later))
    # They keep no former id: under it, the outbox would find another post and take it for this one.
    owed = [
        replace(post, id=f"{chat.id}-{number}", parts_sent=0, former_ids=())
        for number, post in enumerate(filter(is_owed, chat.outbox.posts), start=made + 1)
    ]
    return with_outbox(chat, posts=(*begun, *owed), posts_made=made + len(owed), parked="")


def _with_files_still_owed(chat: Chat, last: Receipt, shown: ShownThread) -> Chat:
    """Their messages are settled, so no turn would send them again. A turn that is yet to be settled brings its own."""
    queued = {post.content.path for post in chat.outbox.posts if isinstance(post.content, File)}
    of_run = turn_in_chat(chat.run.number).files if chat.run and not chat.run.is_stopping else None
    for path, answers in last.unsent_files.items():
        file = Path(path)
        if path not in queued and file.parent != of_run and file.name not in shown.last_files:
            chat = queue_post(chat, File(path))
            chat = with_post_changed(chat, chat.outbox.posts[-1].id, answers=answers)
    return chat


def _with_spend_of(state: State, chat: Chat, posts: Sequence[ShownPost]) -> tuple[State, Chat]:
    """Each cost goes to the day of the post that first shows it. A turn that is yet to be settled brings its own."""
    before_usd, unsettled_usd, is_counted = 0.0, 0.0, chat.run is None
    for post in posts:
        if (receipt := post.receipt) is None:
            continue
        if not is_counted and chat.run and receipt.turns - receipt.is_running >= chat.run.number:
            unsettled_usd, is_counted = receipt.budget.spent_usd - before_usd, True
        before_usd = receipt.budget.spent_usd
        spent_usd = round(receipt.budget.spent_usd - unsettled_usd, 6)
        if spent_usd > chat.budget.spent_usd:
            state = with_day_spend(state, spent_usd - chat.budget.spent_usd, ts_order(post.ts)[0])
            chat = replace(chat, budget=replace(chat.budget, spent_usd=spent_usd))
    return state, chat


def _with_standing_of(chat: Chat, last: Receipt, at: float) -> Chat:
    is_cancelled_since = any(isinstance(post.content, Cancelled) for post in chat.outbox.posts)
    is_done = (last.is_done or is_cancelled_since) and not chat.pending
    if last.routine and not chat.routine:
        # The chat was made again from its thread, with the cap that people's chats get.
        chat = replace(chat, routine=last.routine, budget=replace(chat.budget, cap_usd=last.budget.cap_usd))
    if chat.configured_cap_usd in (0, last.configured_cap_usd):
        # The cap was raised under the config that still holds, or the chat is yet to be held to the config.
        budget = replace(chat.budget, cap_usd=max(chat.budget.cap_usd, last.budget.cap_usd))
        chat = replace(chat, budget=budget, configured_cap_usd=last.configured_cap_usd)
    return replace(
        chat,
        sponsors=tuple(dict.fromkeys((*chat.sponsors, *last.sponsors))),
        turns=max(chat.turns, last.turns),
        answered_early=tuple(dict.fromkeys((*chat.answered_early, *last.answered_early))),
        capability=_capability_after(chat, last),
        used_by_non_writer=chat.used_by_non_writer or last.used_by_non_writer,
        has_read_submodule=chat.has_read_submodule or last.has_read_submodule,
        is_isolated=chat.is_isolated or last.is_isolated,
        state="done" if is_done else "active",
        updated_at=max(chat.updated_at, at),
    )


def _capability_after(chat: Chat, last: Receipt) -> Capability:
    """A write chat becomes a comment chat when it is told not to push, and a backup must not undo that."""
    is_watching_since = any(isinstance(post.content, NowWatching) for post in chat.outbox.posts)
    if last.capability == "comment" and not is_watching_since:
        return "comment"
    return highest(chat.capability, last.capability)


def _without_shown_posts(chat: Chat, shown: ShownThread) -> Chat:
    """Posts go out in order, so all before the newest in Slack are done with. The outbox looks for that one itself."""
    in_slack = {post.post_id: post.ts for post in shown.posts_of(chat.id)}
    newest = max((post.number for post in shown.posts_of(chat.id)), default=0)
    for post in chat.outbox.posts:
        if _number(post) < newest:
            chat = with_post_delivered(chat, post.id, in_slack.get(post.id, ""))
    # A file has no metadata. It is known by its name, and by following the post that it belongs to.
    for post in chat.outbox.posts:
        if file_id := not post.upload_id and shown.last_files.get(_file_name(post)):
            is_next = isinstance(post.content, File) or post.id in in_slack
            chat = with_post_changed(chat, post.id, upload_id=file_id) if is_next else chat
        if not isinstance(post.content, File) and post.id not in in_slack:
            break
    return chat


def _without_shown_files(chat: Chat, shown: ShownThread) -> Chat:
    """The outbox finds an answer that is in Slack already, even under another number. It cannot find the files."""
    # The first receipt that lists a file is that of its answer. An older file of the same name is another turn's.
    receipts = [(post.ts, post.receipt) for post in reversed(shown.posts_of(chat.id)) if post.receipt]
    answered_at = {path: ts for ts, receipt in receipts for path in receipt.unsent_files}

    def is_shown(post: Post) -> bool:
        if not isinstance(post.content, File):
            return False
        answer_ts, file_ts = answered_at.get(post.content.path), shown.file_times.get(_file_name(post))
        return bool(answer_ts and file_ts and ts_order(file_ts) > ts_order(answer_ts))

    if chat.restriction:
        set_aside = tuple(filterfalse(is_shown, chat.restriction.posts))
        chat = replace(chat, restriction=replace(chat.restriction, posts=set_aside))
    return with_outbox(chat, posts=tuple(filterfalse(is_shown, chat.outbox.posts)))


def _file_name(post: Post) -> str:
    if isinstance(post.content, Answer):
        return turn_in_chat(post.content.turn).long_answer.name
    return PurePosixPath(post.content.path).name if isinstance(post.content, File) else ""


def _with_settled(state: State, shown: ShownThread, settled: set[str]) -> State:
    """Neither the catch-up nor a late event brings these messages in again."""
    if chat := chat_in(state, shown.id):
        thread = thread_of(chat)
        new = sorted((ts for ts in settled if not has_seen(chat, ts)), key=ts_order)
        last_reply_ts = max([thread.last_reply_ts, *new], key=ts_order)
        state = state.with_chat(with_thread(chat, accepted=(*thread.accepted, *new), last_reply_ts=last_reply_ts))
    else:
        accepted = (Accepted(shown.id, ts) for ts in sorted(settled, key=ts_order))
        state = replace(state, accepted_without_chat=tuple(dict.fromkeys((*state.accepted_without_chat, *accepted))))
    elsewhere = replace(state, inbox=())
    inbox = tuple(one for one in state.inbox if one.thread_id != shown.id or not is_known(elsewhere, one))
    return with_loose_parts_found(replace(state, inbox=inbox), shown.other_ids)
