"""Faults to plant in the engine, to show that the simulation can fail. Each rewrites one function, in memory only."""

import contextlib
import inspect
import pkgutil
import textwrap
from dataclasses import dataclass

from drew.claude.summary import summarise
from drew.model.posts.turns import Answer
from drew.slack.events import PartSent
from drew.slack.outgoing.posts import parts_of
from drew.turns.settle import settle
from tests.sim.process import OWNER
from tests.sim.run import run

# Some plants show in one seed of several hundred, and each new action deals the scripts again.
_MOST_SEEDS = 5000


@dataclass(frozen=True)
class Plant:
    # As "module:function" or "module:Class.method".
    function: str
    old: str
    new: str
    # Words of the failure that it must cause. Being caught for some other reason proves nothing.
    caught_as: str


async def post_then_collect(scheduler, turn, outcome):
    """Posts a short answer first and commits it afterwards. With no fault in between, nobody could tell."""
    ledger, engine = scheduler._ledger, OWNER.get().engine
    summary = summarise(ledger.paths.turn(turn.chat, turn.number).transcript.read_bytes().splitlines())
    chat = settle(ledger.state, turn.chat, outcome, summary, ledger._config, ledger._clock()).chats[turn.chat]
    posts = chat.outbox.posts
    parts = [part for post in posts for part in parts_of(post, chat.id)]
    is_short_answer = engine and len(parts) == 1 and isinstance(posts[0].content, Answer)
    ts = is_short_answer and await engine.ports.slack.workspace.post(chat.origin.id, parts[0])
    await scheduler._collector.collect(turn, outcome)
    if ts:
        ledger.apply(PartSent(posts[0], ts))


PLANTS = {
    "heading-not-looked-for": Plant(
        "engine.slack.outgoing.channel_posts:ChannelPosts.post_once",
        "await self._find(channel, post_id, not_before) or ",
        "",
        "was posted 2 times",
    ),
    "run-proposes-a-schedule": Plant(
        "drew.permissions.proposals:scheduling_for", " or one.routine", "", "a schedule's run proposed a schedule"
    ),
    "schedule-overlaps": Plant(
        "drew.schedules.events:apply_schedule_event",
        "state.routines.runs_of(routine_of(name))",
        "False",
        "overlaps",
    ),
    "pause-undone-by-a-restore": Plant(
        "engine.slack.recovery.schedule_comparison:ScheduleComparison._is_due",
        "channel not in self._compared",
        "False",
        "fired after a writer had stopped it",
    ),
    "push-before-the-thread-is-read": Plant(
        "engine.turns.authority:LedgerAuthority.record", "turn in self._unheard", "False", "pushed, though"
    ),
    "file-lost-in-a-restore": Plant(
        "drew.slack.recovery.restore:_with_files_still_owed", "last.unsent_files", "{}", "lost its file"
    ),
    "red-branch-forgotten": Plant(
        "drew.triggers.red_branch:_with_results",
        "not (known and known.is_red)",
        "not (known and known.order == result.order)",
        "has had two runs",
    ),
    "outsider-not-isolated": Plant(
        "drew.triggers.new_prs:with_pr_screened",
        "is_isolated=is_isolated,\n        )",
        "is_isolated=False,\n        )",
        "may do more than comment",
    ),
    "alert-known-by-its-shown-name": Plant(
        "engine.slack.incoming.alerts:Alerts._judge",
        "await self._slack.bot(message.bot_id)",
        "alerts.Bot('B', message.bot)",
        "by taking another's name",
    ),
    "edited-comment-obeyed": Plant(
        "engine.github_in.poller:RepoPoller._judge",
        "as_written(candidate.request, history)",
        "candidate.request",
        "an outsider's comment or an edit",
    ),
    "max-capability-ignored": Plant(
        "drew.permissions.in_force:_why_read_only",
        "highest_capability(state, chat, config)",
        '"write"',
        "though the config allows only reading",
    ),
    "chat-not-restricted": Plant(
        "drew.chats.upkeep.restrictions:_conformed",
        "restriction_of(state, chat, config)",
        "None",
        "its repository was spoken of",
    ),
    "post-before-commit": Plant(
        "engine.turns.scheduler:Scheduler._run_turn",
        "await self._collector.collect(turn, outcome)",
        f"from {__name__} import post_then_collect; await post_then_collect(self, turn, outcome)",
        "was posted 2 times",
    ),
    "sent-before-posted": Plant(
        "engine.slack.outgoing.outbox:SlackOutbox._send",
        "self._in_doubt.add(post.id)",
        "self._ledger.apply(PartSent(post, ''))",
        "the thread does not show it",
    ),
    "lost-reply-not-looked-for": Plant(
        "engine.slack.outgoing.outbox:SlackOutbox._send", "self._in_doubt.add(post.id)", "pass", "was posted 2 times"
    ),
    "comment-not-looked-for": Plant(
        "drew.comments.delivery:parts_shown", "marker.key in keys", "False", "answers on GitHub"
    ),
    "public-taken-for-private": Plant(
        "engine.comments.outbox:CommentOutbox._show_at",
        "await self._comments.is_public(place.repo)",
        "False",
        "a public repository was shown",
    ),
    "duplicate-check-dropped": Plant(
        "drew.slack.incoming.inbox:is_known", "has_seen(chat, message.ts)", "False", "runs again"
    ),
    "started-without-looking": Plant(
        "engine.turns.scheduler:Scheduler._start_and_follow", " or await self._runner.find(turn)", "", "two containers"
    ),
    "slot-not-freed": Plant(
        "engine.turns.scheduler:Scheduler._end_turn",
        "turn = TurnId(chat_id, run.number)",
        "turn = TurnId(chat_id, run.number); self.reserved.add(chat_id)",
        "is still",
    ),
    "lock-taken-twice": Plant(
        "engine.slack.channels:Channels.refresh_if_due",
        "await self.refresh()",
        "await self._refreshing.acquire(); await self.refresh()",
        "has not returned",
    ),
    "failure-without-a-line": Plant(
        "drew.turns.settle:_answer_or_failure",
        "[*partial, TurnFailed(result.failure)]",
        "partial",
        "no answer and no line",
    ),
    "missed-message-not-caught-up": Plant(
        "engine.slack.incoming.catch_up:CatchUp._hand_over", "await self._hear(message)", "pass", "has had no answer"
    ),
    "stall-not-noticed": Plant("drew.prs.drive:drive", "now < step.at", "True", "is stuck"),
    "non-writer-may-write": Plant(
        "drew.permissions.in_force:_capability_of", "if not (", "if False and not (", "whose author may not write"
    ),
    "non-writers-workspace-kept": Plant(
        "drew.turns.non_writers:workspace_use", '"afresh" if', '"own" if', "non-writer's turn has changed"
    ),
    "receipts-ignored": Plant(
        "drew.slack.recovery.shown:settled_by",
        "settled.update(set(post.receipt.settled) - half_answered)",
        "pass",
        "runs again",
    ),
    "foreign-branch-allowed": Plant(
        "drew.permissions.write_set:write_set_of", "other.id != chat.id", "False", "another chat's"
    ),
    "merged-without-approval": Plant(
        "drew.prs.actions:next_action", " and watch.offer.approved_by:", ":", "no writer had approved"
    ),
    "call-not-reserved": Plant(
        "drew.permissions.budgets.model_calls:with_call_reserved",
        "usage=run.usage | {call.key: call.if_lost}, ",
        "",
        "uncounted",
    ),
    "reservations-ignored": Plant(
        "drew.permissions.budgets.model_calls:call_verdict", '"go" if has_room else "wait"', '"go"', "had spent its cap"
    ),
    "waiting-keeps-a-slot": Plant(
        "drew.turns.standby:still_expected",
        "min(config.standby_turns, free_slots)",
        "config.standby_turns",
        "has not yielded",
    ),
    "session-evicted": Plant(
        "drew.chats.upkeep.cleanup:cleaned", "chat.session.exists and keeps_session", "False", "gave up a session"
    ),
}


class PlantDoesNotApply(Exception):
    pass


@contextlib.contextmanager
def planted(plant):
    function = inspect.unwrap(pkgutil.resolve_name(plant.function))
    source = textwrap.dedent(inspect.getsource(function))
    if source.count(plant.old) != 1:
        raise PlantDoesNotApply(
            f"{plant.function} no longer has {plant.old!r} exactly once. Update tests/sim/plants.py."
        )
    defined = {}
    exec(source.replace(plant.old, plant.new), dict(function.__globals__), defined)
    # The code is swapped, and not the name, because other modules have imported the function.
    original, function.__code__ = function.__code__, inspect.unwrap(defined[function.__name__]).__code__
    try:
        yield
    finally:
        function.__code__ = original


def catch(plant):
    """The first run that fails as the plant should make it, and that passes without it."""
    for seed in range(_MOST_SEEDS):
        with planted(plant):
            result = run(seed)
        if plant.caught_as in result.failure and not run(seed).failure:
            return result
    return None


def catch_each():
    missed = 0
    for name, plant in PLANTS.items():
        if not (result := catch(plant)):
            missed += 1
            print(f"{name}: NOT CAUGHT in {_MOST_SEEDS} seeds.")
            continue
        print(f"{name}: caught by seed {result.seed}: {result.failure}", flush=True)
    print(f"{len(PLANTS) - missed} of {len(PLANTS)} planted faults were caught.")
    print("To see how, run: python -m tests.sim --plant NAME --seed SEED")
    return not missed
