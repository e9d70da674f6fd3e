"""What a restored backup does to the witness: it forgets just what no engine could know any more.

Slack, GitHub and the turn folders are not rolled back. So what they show still counts, and may be neither repeated nor
answered again. A message whose answer is only partly there is still owed one.
"""

import re
from collections import Counter, defaultdict

import msgspec

from drew.model.posts.turns import Answer, File
from drew.model.state import State
from tests.sim.promises.requests import runs_with_a_reply_on_github, settled_on_github
from tests.sim.promises.silent import is_delivered, is_shown_whole, shown_by_drew
from tests.sim.witness import open_messages, queued_posts


def restore(world, ledger):
    witness, state = world.witness, msgspec.json.decode(ledger, type=State)
    world.disk.ledger = ledger
    witness.set_back |= {chat.id for chat in witness.chats.values() if state.chats.get(chat.id) != chat}

    queued = {post.id: post for _, post in queued_posts(state, state.chats.values())}
    _reopen_messages(world, queued)
    _reopen_runs(world)
    _forget_what_left_no_trace(world, state)
    # A request that has to be read again is judged again, by the access that its author has by then.
    for request in world.requests.asked.values():
        request.has_reaction &= not request.counts
        # To a ledger that was not listening there, this is a first start, which answers no old comment.
        request.is_excused |= request.request.place.repo not in state.github.marks
    tokens = {chat.run.token_hash for chat in state.chats.values() if chat.run}
    for container in world.host.containers:
        container.is_orphan = container.token_hash not in tokens
        witness.runs[container].said_before_restore = set(witness.said)

    witness.state, witness.open, witness.chats = state, open_messages(state), dict(state.chats)
    witness.posts = queued


def _reopen_messages(world, queued):
    witness = world.witness
    witness.ended_for_good |= {key for key, closing in witness.closings.items() if is_shown_whole(world, *closing)}
    for key, (_, posts) in witness.closings.items():
        if key in witness.ended_for_good:
            witness.files_owed[key] = [post.content.path for post in posts if isinstance(post.content, File)]
    # A post may have had other ids by the time of the backup.
    kept = {key: witness.former_ids[key] for key, post in queued.items() if _is_among(post, witness.posts)}
    witness.former_ids = defaultdict(set, kept)
    queued = {old: queued[key] for key, ids in kept.items() for old in ids} | queued
    witness.closings = {
        key: (thread_id, posts)
        for key, (thread_id, posts) in witness.closings.items()
        if key not in witness.ended_for_good and any(_is_among(post, queued) for post in posts)
    }
    witness.early_closings = {
        key: posts
        for key, posts in witness.early_closings.items()
        if any(_is_among(post, queued) for post in posts) or is_delivered(world, _thread_of(witness, key), posts)
    }
    witness.clicked &= {key.rpartition(":")[2] for key in witness.ended_for_good}


def _thread_of(witness, message_id):
    return next((said.thread_id for said in witness.said.values() if said.ts and said.id == message_id), None)


def _reopen_runs(world):
    witness = world.witness
    settled = {world.requests.asked[request_id].tag for request_id in settled_on_github(world)}
    # A turn can finish as its chat is suspended. The thread shows that it was stopped, and not yet its answer.
    suspended = (chat.restriction for chat in witness.state.chats.values() if chat.restriction)
    set_aside = (post for restriction in suspended for post in restriction.posts)
    held_back = {ts for post in set_aside if isinstance(post.content, Answer) for ts in post.answers}
    in_slack = (said for said in witness.said.values() if said.ts and said.ts not in held_back)
    ended = settled | {said.tag for said in in_slack if said.id in witness.ended_for_good}
    asked_on_github = {asked.tag for asked in world.requests.asked.values()}
    begun, whole = _runs_shown(world, "Start"), _runs_shown(world, "End") - _runs_with_unposted_questions(world)
    for run in witness.runs.values():
        # Even in a local chat, a request from GitHub is owed its answer there.
        recorded = set(run.tags) - asked_on_github if run.is_recorded_locally else set()
        run.final_tags = [tag for tag in run.final_tags if tag in ended or tag in recorded]
        if run.name in begun:
            # The operator's message has no ts, so only the whole answer can show that it needs nothing more.
            has_a_place = {tag for tag in run.tags if witness.said[tag].ts or tag in asked_on_github}
            owed = (tag for tag in run.tags if tag not in ended and (tag in has_a_place or run.name not in whole))
            owed_to_routines = set(run.routine_ids) - witness.ended_for_good
            witness.half_answered.update((run.name, tag) for tag in (*owed, *owed_to_routines))
    for run in runs_with_a_reply_on_github(world):
        witness.half_answered.update((run.name, tag) for tag in run.tags if tag not in settled)


def _forget_what_left_no_trace(world, state):
    witness, whole = world.witness, _runs_shown(world, "End")
    answered = {run.container.spec.turn for run in witness.runs.values() if run.name in whole}
    witness.claims = {claim: turn for claim, turn in witness.claims.items() if turn in answered}
    witness.opened_prs = {key: turn for key, turn in witness.opened_prs.items() if turn in answered}
    # A turn that has not ended has no record, so only the lost ledger knew of its calls.
    witness.turn_usd = Counter({turn: witness.turn_usd[turn] for turn in witness.ended_turns})
    spent_usd = {chat.id: min(witness.billed_usd[chat.id], chat.budget.spent_usd) for chat in state.chats.values()}
    witness.billed_usd, witness.router_usd = Counter(spent_usd), 0
    for lost in (witness.calls_sent, witness.first_pushers):
        lost.clear()


def _runs_shown(world, edge):
    return {name for post in shown_by_drew(world) for name in re.findall(rf"{edge} of (run\d+)", post["text"])}


def _runs_with_unposted_questions(world):
    answers = (post.content for post in world.witness.posts.values() if isinstance(post.content, Answer))
    asking = {name for answer in answers for name in re.findall(r"Question of (run\d+)", answer.markdown)}
    return asking - _runs_shown(world, "Question")


def _is_among(post, queued):
    return post.id in queued and queued[post.id].content == post.content
