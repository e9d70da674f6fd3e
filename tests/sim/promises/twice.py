"""Never twice."""

import re
from collections import Counter

from drew.model.turns.turn import TurnId
from drew.slack.outgoing.posts import CARD_ID, PROGRESS_ID, delivery_id


def check_claim(witness, before, chat):
    """A fingerprint gets one turn as an event, and one as a wake."""
    run = chat.run
    for cause in (message.cause for message in run.messages if message.cause and not run.retry):
        watch = chat.watch(cause.key)
        if cause.kind != "merged" and watch and not (before and any(one.cause == cause for one in before.pending)):
            claim = (cause.kind, watch.key, watch.armed_at, cause.fingerprint)
            if claim in witness.claims:
                witness.world.broken(f"{watch.key} got a second {cause.kind} turn on one fingerprint")
            witness.claims[claim] = TurnId(chat.id, run.number)


def forget_claims_taken_back(witness, before):
    """Takes the ledger before a comparison, which can take back a claim whose turn has not started."""
    started = {run.container.spec.turn for run in witness.runs.values()}
    unclaimed = (chat for chat in before.chats.values() if chat.run and not witness.state.chats[chat.id].run)
    taken_back = {TurnId(chat.id, chat.run.number) for chat in unclaimed} - started
    witness.claims = {claim: turn for claim, turn in witness.claims.items() if turn not in taken_back}


def check_launch(witness, run):
    world, turn = witness.world, run.container.spec.turn
    if len(world.host.running(turn.chat)) > 1:
        world.broken(f"chat {turn.chat[-4:]} has two containers")
    if sum(not one.is_orphan for one in world.host.running()) > world.config.max_running_turns:
        world.broken("more containers run than there are slots")
    for earlier in witness.runs.values():
        earlier_turn = earlier.container.spec.turn
        if earlier_turn == turn:
            world.broken(f"turn {turn.number} of chat {turn.chat[-4:]} was started twice")
        # When one message of a turn is deleted, its answer is dropped and the others get a turn of their own.
        was_final = earlier.has_finished and (earlier_turn.chat, earlier_turn.number) not in witness.withdrawn
        if was_final and (again := [tag for tag in run.tags if tag in earlier.final_tags]):
            world.broken(f"{again[0]} runs again, though {earlier.name} finished it")


def nothing_is_posted_twice(world):
    posts = world.slack.posts
    # A progress message or a card that was removed may be put up again.
    ids = [
        delivery_id(post)
        for post in posts
        if not (post.get("deleted") and delivery_id(post).startswith((PROGRESS_ID, CARD_ID)))
    ]
    marks = [mark for post in posts for mark in re.findall(r"(?:Start|End) of run\d+", post["text"])]
    files = [f"The file {upload['name']}" for upload in world.slack.uploads if upload["name"].startswith("run")]
    for what, times in Counter([*filter(None, ids), *marks, *files]).items():
        if times > 1:
            yield f"{what} was posted {times} times"


def each_answer_is_in_its_own_thread(world):
    runs = {run.name: run for run in world.witness.runs.values()}
    answers = Counter()
    for post in world.slack.posts:
        for name in [] if post.get("deleted") else re.findall(r"Start of (run\d+)", post["text"]):
            answers.update(tag for tag in runs[name].tags if (name, tag) not in world.witness.half_answered)
            for said in (world.witness.said[tag] for tag in runs[name].tags):
                if said.thread_id and post.get("thread_ts") != said.thread_id.thread_ts:
                    yield f"the answer to {said.tag} is not in its thread"
    yield from (f"{tag} has {times} answers" for tag, times in answers.items() if times > 1)


def each_merge_is_reported_truly(world):
    """No thread is told twice that DREW merged, or told that it did when it did not."""
    merged = Counter(key.number for key, _ in world.github.merges)
    contents = (post.content for post in world.witness.posts.values() if not world.witness.former_ids[post.id])
    told = Counter(content.pr.number for content in contents if type(content).__name__ == "Merged")
    yield from (f"#{number} was reported as merged by DREW more often than it was" for number in told - merged)


def reminders_are_few(world):
    """Each simulated pull request has one reviewer, so a watch makes each of its three reminders once."""
    watches = Counter(url for url, _ in world.witness.armings)
    pattern = r"^Reminder (\d+) of \d+: <([^|]+)"
    posted = Counter(found for post in world.slack.posts for found in re.findall(pattern, post["text"]))
    for (number, url), times in posted.items():
        if times > watches[url] or int(number) > 3 or not world.config.drive.remind_after_s:
            yield f"reminder {number} of {url} was posted {times} times"


IN_THE_END = (
    reminders_are_few,
    nothing_is_posted_twice,
    each_answer_is_in_its_own_thread,
    each_merge_is_reported_truly,
)
