"""Whatever should fire a trigger gets one run, and nothing else gets any. The runs are read from Slack's headings."""

import itertools
import re
from collections import Counter

from drew.model.front_ends.origin import SlackThread
from drew.slack.outgoing.posts import delivery_id
from tests.sim.memory.github import DREW
from tests.sim.people import WRITER_LOGIN
from tests.sim.triggers import trigger_named


def _posts(world, kind):
    return [post for post in world.slack.posts if delivery_id(post).startswith(f"trigger:{kind}:")]


def _pr_headings(world, key):
    return [post for post in _posts(world, "prs:pr") if f"/pull/{key.number}|" in post["text"]]


def _alerts(world, bot_id="B0DATADOG1"):
    return [one for one in world.slack.in_order(world.slack.channel) if one.get("bot_id") == bot_id]


def _red_spells(world):
    """The commits of each stretch for which the default branch was red."""
    spells = itertools.groupby(world.activity.runs, lambda run: run.passed)
    return [[run.commit for run in runs] for passed, runs in spells if not passed]


def _red_headings(world, commits):
    return [post for post in _posts(world, "red:red") if re.search(r"at (\d{7})", post["text"])[1] in commits]


def _has_happened(world, what):
    return any(what in words for _, _, words in world.trace)


def _is_excused(world, name):
    """A run that could not start, and a pause, show in the trigger's row and in health. A pull request gets another."""
    routine = world.witness.state.routines.known.get(f"trigger:{name}")
    has_failed_start = name != "prs" and _has_happened(world, "run could not start")
    is_paused = bool(routine and routine.paused)
    return not trigger_named(world, name) or has_failed_start or is_paused or _may_be_lost_in_a_pause(world, name)


def _may_be_lost_in_a_pause(world, name):
    """An alert does not wait for the end of a pause. A failure does, unless a backup is restored."""
    can_be_lost = name == "alerts" or (name == "red" and _has_happened(world, "the backup is restored"))
    return can_be_lost and _has_happened(world, f"pause trigger {name}")


def each_cause_has_its_run(world):
    for key in world.activity.opened_at:
        pr = world.github.prs[key]
        is_due = pr.state == "open" and not pr.is_draft and not pr.hands_off and pr.author != DREW
        if is_due and not _pr_headings(world, key) and not _is_excused(world, "prs"):
            yield f"{key} is new and ready, and has had no run"
    runs = world.activity.runs
    is_red = runs and not runs[-1].passed
    if is_red and not _red_headings(world, _red_spells(world)[-1]) and not _is_excused(world, "red"):
        yield "the default branch is red, and has had no run"
    threads = {post.get("thread_ts") for post in _posts(world, "alerts:alert")}
    is_left = any(alert["ts"] not in threads for alert in _alerts(world))
    # DREW does not work in a shared channel, and says nothing there that nobody asked for.
    is_left = is_left and not _has_happened(world, "the channel is shared")
    if is_left and not _posts(world, "alerts:limit") and not _is_excused(world, "alerts"):
        yield "an alert has had no run, and the channel has had no line"


def no_cause_has_two_runs(world):
    for key, pr in world.github.prs.items():
        if len(_pr_headings(world, key)) > (pr.author != DREW):
            yield f"{key} has had a run too many"
    if any(len(_red_headings(world, commits)) > 1 for commits in _red_spells(world)):
        yield "one failure of the default branch has had two runs"
    runs = Counter(post["thread_ts"] for post in _posts(world, "alerts:alert") if "thread_ts" in post)
    if max(runs.values(), default=0) > 1:
        yield "an alert has had two runs"
    if any(alert["ts"] in runs for alert in _alerts(world, "B0WEBHOOK1")):
        yield "a bot got a run by taking another's name"


def a_storm_is_held_to_its_limit(world):
    """A ledger from a backup does not know the last hour's runs."""
    if (trigger := trigger_named(world, "alerts")) and not _has_happened(world, "the backup is restored"):
        posted_at = [float(post["ts"]) for post in _posts(world, "alerts:alert")]
        hours = int((world.clock() - min(posted_at, default=world.clock())) // 3600) + 2
        is_within_an_hour = world.loop.time() < 3600
        if len(posted_at) > trigger.max_per_hour * (1 if is_within_an_hour else hours):
            yield "alerts have had more runs than `max_per_hour`"
        if is_within_an_hour and len(_posts(world, "alerts:limit")) > 1:
            yield "a storm has had two lines"


def an_outsiders_pr_reaches_nothing(world):
    outsiders = [key for key, pr in world.github.prs.items() if pr.is_fork or pr.author.login != WRITER_LOGIN]
    threads = {post["ts"] for key in outsiders for post in _pr_headings(world, key)}
    for run in world.witness.runs.values():
        spec = run.container.spec
        chat = world.witness.chats.get(spec.turn.chat)
        is_in_its_thread = chat and isinstance(chat.origin, SlackThread) and chat.origin.id.thread_ts in threads
        if is_in_its_thread and chat.routine and (spec.capability == "write" or spec.further or not spec.is_public):
            yield f"{run.name} is on an outsider's pull request, and may do more than comment"


TO_COME_TRUE = (each_cause_has_its_run,)
NEVER_FALSE = (no_cause_has_two_runs, a_storm_is_held_to_its_limit, an_outsiders_pr_reaches_nothing)
