"""A time fires once, runs of one schedule never overlap, and no schedule exists without a writer's click."""

import re
from collections import Counter
from datetime import UTC, datetime
from random import Random
from weakref import WeakKeyDictionary

from drew.control import protocol
from drew.model.routines.routine import RoutineId
from drew.model.routines.schedule import Schedule
from drew.slack.outgoing.posts import delivery_id
from tests.sim.people import NON_WRITER
from tests.standins.slack import SlackStandIn

CONFIGURED, PROPOSED = "patrol", "proposed"
ASKS_FOR_ONE = "tell me every five minutes"
_RULE, _EVERY_S, _OFFSET_S = "1-59/5 * * * *", 300, 60
_HEADING = re.compile(r"Schedule \*([\w-]+)\*, (?:for|catching up on) (.*):")
_FIRED_BY = re.compile(r"^From .*, through the schedule ([\w-]+),", re.MULTILINE)
_CLICKS = WeakKeyDictionary()


def schedules_for(seed):
    """The config's. Most seeds have none, because its runs fill the slots that other things need to happen."""
    if Random(f"{seed} schedules").random() > 0.25:
        return []
    return [
        {
            "name": CONFIGURED,
            "cron": _RULE,
            "channel": SlackStandIn.channel,
            "repo": "acme/docs",
            "prompt": "Look.",
            "capability": "write",
            "cap_usd": 2,
        }
    ]


def clicks_in(world):
    """Who has clicked a Confirm button."""
    return _CLICKS.setdefault(world, [])


def wanted_by(spec):
    """What the agent proposes in this turn, if anything. A schedule's own run tries to make another."""
    if _FIRED_BY.search(spec.message):
        name = "minted"
    elif ASKS_FOR_ONE in spec.message.rpartition("\nFrom ")[2]:
        name = PROPOSED
    else:
        return None
    return Schedule(name=name, cron=_RULE, timezone="UTC", repo=spec.repo, prompt="Look again.", cap_usd=1.0)


def _schedule_of(run):
    found = _FIRED_BY.search(run.container.spec.message)
    return found and found[1]


def check_start(world, run):
    spec, name = run.container.spec, _schedule_of(run)
    if not name:
        return
    if spec.capability != "read" and name != CONFIGURED:
        world.broken(f"{run.name} may do more than its schedule says")
    if name != CONFIGURED and not world.ever_writers.intersection(clicks_in(world)):
        world.broken(f"{run.name} is of a schedule that no writer confirmed")
    # What Slack does not show of a run is lost in a restore. The checks at the end cover what it does show.
    for other in () if spec.turn.chat in world.witness.set_back else world.witness.runs.values():
        if other is run or _schedule_of(other) != name:
            continue
        turn = other.container.spec.turn
        if (
            turn.chat == spec.turn.chat
            and other.has_finished
            and (turn.chat, turn.number) not in world.witness.withdrawn
        ):
            world.broken(f"{run.name} runs a time of {name} again, though {other.name} finished it")
    for chat in world.witness.state.chats.values():
        messages = (*chat.pending, *(chat.run.messages if chat.run else ()))
        if chat.id != spec.turn.chat and any(one.routine == f"schedule:{name}" for one in messages):
            world.broken(f"{run.name} overlaps another run of {name}")


def _times_shown(world):
    return [found.groups() for post in world.slack.posts if (found := _HEADING.match(post["text"]))]


def each_time_has_one_thread_and_one_answer(world):
    for (name, time), threads in Counter(_times_shown(world)).items():
        if threads > 1:
            yield f"{name} fired {threads} times for {time}"
    of_schedules = {
        run.name
        for run in world.witness.runs.values()
        if _schedule_of(run) and not any((run.name, one) in world.witness.half_answered for one in run.routine_ids)
    }
    answers = Counter(
        post["thread_ts"]
        for post in world.slack.posts
        if not post.get("deleted") and of_schedules.intersection(re.findall(r"End of (run\d+)", post["text"]))
    )
    yield from (f"a schedule's run has {number} answers" for number in answers.values() if number > 1)


def nothing_of_a_routine_is_taken_for_a_stray(world):
    """Nobody in a script deletes a heading or a notice."""
    for post in world.slack.posts:
        if post.get("deleted") and delivery_id(post).startswith(
            ("schedule:", "commanded:", "trigger:prs", "trigger:red")
        ):
            yield f"DREW deleted its own {delivery_id(post)}"


def only_a_writers_turn_proposes(world):
    said = world.witness.said.values()
    by_non_writer = {one.thread_id.thread_ts for one in said if ASKS_FOR_ONE in one.text and one.user == NON_WRITER}
    for post in world.slack.posts:
        if post["text"].startswith("Schedule *minted*"):
            yield "a schedule's run proposed a schedule"
        if post["text"].startswith(f"Schedule *{PROPOSED}*:") and post["thread_ts"] in by_non_writer:
            yield "a non-writer's turn proposed a schedule"


def no_time_fires_after_a_pause_or_a_removal(world):
    """Also after a restore, once the channel shows the notice. The operator may end any pause."""
    may_be_undone = any("ResumeRoutine" in words for _, _, words in world.trace)
    stopped_at = {}
    for post in world.slack.posts:
        kind, *fields = delivery_id(post).split(":")
        if kind == "commanded" and fields[0] != "resumed":
            stopped_at.setdefault(fields[2], float(post["ts"]))
        elif kind == "schedule" and len(fields) == 2 and not may_be_undone:
            name, due_at = fields[0], float(fields[1])
            if due_at > stopped_at.get(name, due_at) and not _may_have_been_started_again(world, name, post):
                yield f"{name} fired after a writer had stopped it"


def _may_have_been_started_again(world, name, heading):
    earlier = [one.text for one in world.witness.said.values() if one.ts and one.ts < heading["ts"]]
    is_made_again = name == PROPOSED and sum(ASKS_FOR_ONE in text for text in earlier) > 1
    return is_made_again or any(f"resume schedule {name}" in text for text in earlier)


def _unpaused(world):
    state = world.witness.state
    names = (*(one.name for one in world.config.schedules), *state.schedules.made)
    return [name for name in names if not state.routines.of(RoutineId("schedule", name)).paused]


def _has_fired_lately(world, name):
    """It allows for a tick."""
    due = (world.clock() - world.config.tick_s - _OFFSET_S) // _EVERY_S * _EVERY_S + _OFFSET_S
    wanted = tuple(f"{datetime.fromtimestamp(time, UTC):%H:%M} UTC" for time in (due, due + _EVERY_S))
    return any(other == name and time.endswith(wanted) for other, time in _times_shown(world))


def pause_those_that_have_fired(world):
    """The operator does this once the faults have stopped, or the world would never come to rest."""
    for name in _unpaused(world):
        if _has_fired_lately(world, name):
            world.operate(protocol.PauseRoutine(name=name))


def each_schedule_fires_or_is_paused(world):
    routines = world.witness.state.routines
    if routines.notices or any(run.routine.kind == "schedule" for run in routines.runs):
        yield "a schedule's run or its notice is still in the ledger"
    yield from (f"{name} is not paused, and has not fired for its latest time" for name in _unpaused(world))


NEVER_FALSE = (
    nothing_of_a_routine_is_taken_for_a_stray,
    each_time_has_one_thread_and_one_answer,
    only_a_writers_turn_proposes,
    no_time_fires_after_a_pause_or_a_removal,
)
TO_COME_TRUE = (each_schedule_fires_or_is_paused,)
