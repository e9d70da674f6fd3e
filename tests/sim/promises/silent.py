"""Never silent, and nothing held. These must come true once the faults have stopped."""

import re

from drew.model.activity import Idle
from drew.model.front_ends.origin import SlackThread
from drew.model.posts.turns import Answer, File
from drew.slack.outgoing.posts import PROGRESS_ID, delivery_id
from engine.store.archive import Archive
from tests.sim.faults import HANG_S
from tests.sim.pull_requests import is_stuck, needs_fixing

# These say that more is to come, or come with an answer. None of them ends a message.
_NOT_AN_END = (
    "WillRetry",
    "MustWait",
    "SessionReplaced",
    "SetupFailed",
    "FilesNotFetched",
    "OperatorWrote",
    "File",
    "ScheduleProposed",
)
# Room to wait out several rate limits in a row. Each call that was made to hang adds its own time.
_LONGEST_JOB_S = 600


def shown_by_drew(world):
    return [message for message in world.slack.posts if not message.get("deleted")]


def _endings(posts):
    return [post for post in posts if type(post.content).__name__ not in _NOT_AN_END]


def is_delivered(world, thread_id, posts):
    """Whether the thread shows a post that ends a message."""
    if thread_id is None:
        return False
    if not _ids_shown_in(world, thread_id).isdisjoint(one.id for one in _endings(posts)):
        return True
    # A restored ledger can have another id for an answer that is there already.
    texts = [one["text"] for one in shown_by_drew(world) if one.get("thread_ts") == thread_id.thread_ts]
    return any(_end_of(post) in text for post in posts if isinstance(post.content, Answer) for text in texts)


def _end_of(answer):
    return re.findall(r"(?:End|Question) of run\d+\W", answer.content.markdown)[-1]


def _ids_shown_in(world, thread_id):
    """A post that is delivered under a new id counts under its former ones too."""
    ids = {delivery_id(one) for one in shown_by_drew(world) if one.get("thread_ts") == thread_id.thread_ts}
    return ids.union(*(world.witness.former_ids[post_id] for post_id in ids))


def each_message_has_an_answer_or_a_line(world):
    witness = world.witness
    in_slack = {said.id: said for said in witness.said.values() if said.ts}
    for said in in_slack.values():
        if said.is_owed_something and said.id not in (*witness.closings, *witness.ended_for_good):
            yield f"{said.tag} has had no answer and no line"
    for message_id, (thread_id, posts) in witness.closings.items():
        said = in_slack.get(message_id)
        if thread_id is None or (said and not said.is_owed_something):
            continue
        if not world.has_thread(thread_id):
            continue
        name = said.tag if said else "the operator's message"
        endings = _endings(posts)
        if not endings:
            yield f"{name} left the ledger with no answer and no line"
        elif not is_delivered(world, thread_id, posts):
            yield f"{name} has its {type(endings[0].content).__name__} queued, and the thread does not show it"
        else:
            yield from (f"{name} {problem}" for post in posts if (problem := _what_is_missing(world, thread_id, post)))


def no_restore_loses_a_file(world):
    texts = [upload["name"] for upload in world.slack.uploads] + [one["text"] for one in shown_by_drew(world)]
    for said in world.witness.said.values():
        if said.ts and said.is_owed_something and world.has_thread(said.thread_id):
            for path in world.witness.files_owed.get(said.id, ()):
                if not any(path.rpartition("/")[2] in text for text in texts):
                    yield f"{said.tag} lost its file in a restore"


def is_shown_whole(world, thread_id, posts):
    return is_delivered(world, thread_id, posts) and not any(
        _what_is_missing(world, thread_id, one) for one in _endings(posts)
    )


def _what_is_missing(world, thread_id, post):
    """An answer is shown to its end, as text or as a file, and a file is shared. Or else a line says why not."""
    if isinstance(post.content, File):
        is_shared = any(post.content.path.endswith(f"/{upload['name']}") for upload in world.slack.uploads)
        has_line = post.id in _ids_shown_in(world, thread_id)
        return "" if is_shared or has_line else "did not get its file, or a line about it"
    versions = (one for one in world.witness.posts.values() if post.id in (one.id, *world.witness.former_ids[one.id]))
    if not isinstance(post.content, Answer) or any(one.fallback == "line" for one in versions):
        return ""
    if _shows_a_line_in_place_of(world, post):
        return ""
    end = _end_of(post)
    texts = [message["text"] for message in shown_by_drew(world)]
    texts += [upload["content"].decode() for upload in world.slack.uploads]
    return "" if any(end in text for text in texts) else "got only a part of its answer"


def _shows_a_line_in_place_of(world, post):
    """The line can reach Slack and its commit fail. The ledger then forgets that it was a line that it sent."""
    parts = (one for one in shown_by_drew(world) if delivery_id(one).partition(".")[0] == post.id)
    return any(re.match(r"I could not post (the rest of )?my answer", part["text"]) for part in parts)


def each_stuck_pr_has_a_turn_or_a_line(world):
    for chat in world.witness.state.chats.values():
        for watch in chat.watches:
            pr = world.github.prs[watch.key]
            if pr.state != "open" and pr.mergeable != "UNKNOWN":
                yield f"{watch.key} is {pr.state}, and its chat has not been told"
            elif _waits_for_an_answer(world, chat) and not needs_fixing(pr):
                continue
            elif is_stuck(pr) and pr.head not in world.witness.attended[watch.key] and not _was_told(watch, pr):
                yield f"{watch.key} is stuck, and has had no turn and no line"


def _waits_for_an_answer(world, chat):
    """Waiting for a person is no stall, if the question has reached them. What needs fixing still gets its turn."""
    if not chat.question or any(chat.is_unsent(one) for one in chat.questions):
        return False
    return not isinstance(chat.origin, SlackThread) or any(
        one["ts"] == chat.question.ref for one in shown_by_drew(world)
    )


def _was_told(watch, pr):
    """The line that ends a drive says that waiting gets no more wakes. What needs fixing still gets its turn."""
    return watch.unreadable_said or (watch.drive.ended and not needs_fixing(pr))


def each_pr_that_a_turn_opened_is_watched(world):
    # The witness forgets at a restore each chat that the backup had in the archive.
    archive = Archive(world.paths)
    chats = {chat_id: archive.chat(chat_id) for chat_id in archive.ids()} | world.witness.chats
    known = {one.pr for chat in chats.values() for work in chat.repos.values() for one in (*work.watches, *work.ended)}
    for key, turn in world.witness.opened_prs.items():
        chat = chats.get(turn.chat)
        is_owed = world.github.prs[key].state == "open" and (chat is None or chat.state == "active")
        ended_branches = {old.branch for old in chat.repos[key.repo].ended} if chat else ()
        if is_owed and key.number not in known and world.github.prs[key].branch not in ended_branches:
            yield f"{key} was opened by a turn, and nobody watches it"


def nothing_is_held(world):
    state = world.witness.state
    for chat in state.chats.values():
        if not isinstance(chat.activity, Idle) or chat.inbox:
            yield f"chat {chat.id[-4:]} is still {type(chat.activity).__name__}, with {len(chat.pending)} pending"
        if chat.outbox.posts:
            yield f"chat {chat.id[-4:]} still has posts to deliver"
    if state.inbox or state.loose_posts:
        yield "a message or a post that has no chat is still in the ledger"
    if world.host.containers:
        yield "a container has not been removed"
    if any(delivery_id(message).startswith(PROGRESS_ID) for message in shown_by_drew(world)):
        yield "a progress message is still shown"
    if not (world.process.engine and world.process.engine.is_idle()):
        yield "the engine is down, or one of its lanes is still busy"


def each_job_of_the_tick_returns(world):
    """At any moment, also while faults strike. A crash would otherwise hide a deadlock by ending it."""
    hangs = sum(times for (_, kind), times in world.faults.struck.items() if kind == "hang")
    for name, began_s in world.process.jobs_begun.items():
        if world.loop.time() - began_s > _LONGEST_JOB_S + hangs * HANG_S:
            yield f"the tick's job {name!r} has not returned"


def each_block_was_within_slacks_limits(world):
    for refusal in world.slack.bad_blocks:
        yield f"Slack refused a block: {refusal['errors']}"


IN_THE_END = (
    each_block_was_within_slacks_limits,
    nothing_is_held,
    each_message_has_an_answer_or_a_line,
    no_restore_loses_a_file,
    each_stuck_pr_has_a_turn_or_a_line,
    each_pr_that_a_turn_opened_is_watched,
)
