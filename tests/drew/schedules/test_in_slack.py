"""Schedules that people make and change in Slack."""

import pytest
from msgspec.structs import replace

from drew.chats.commands import Command, parse_command
from drew.config.schema import Profile, Repo, Slack, Trigger
from drew.events.chats import RepoRenamed
from drew.events.turns import GatewayRecorded
from drew.model.budget import Budget
from drew.model.front_ends.origin import GitHubPlace, Terminal, ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.model.posts.triggers import AlertRun
from drew.model.prs.watch import Cause
from drew.model.routines.routine import RoutineId
from drew.model.routines.schedule import Schedule
from drew.model.routines.trigger import NewPr
from drew.model.turns.turn import TurnId
from drew.permissions.proposals import Proposing
from drew.routines.runs import with_run_changed, with_run_queued
from drew.schedules.confirming import confirm_refusal
from drew.schedules.events import RoutinePauseSet, SchedulesCompared
from drew.slack.access import PersonSeen, SharingSeen
from drew.slack.events import AuthorIdentified, ConfirmClicked, MessageHeard, PartSent
from drew.slack.incoming.people import Person, as_asker
from drew.slack.outgoing.delivery import next_part, next_posts, with_loose_parts_found
from drew.slack.outgoing.proposals import ConfirmClick
from drew.triggers.marks import run_for
from drew.turns.claiming import claim
from drew.wording.lines import plain_words
from tests.drew.factories import NOW, chat, message, state
from tests.drew.schedules.conftest import DAILY, DAY, NINE

ALICE, BOB, CAROL = (Person(f"U{n}", name, "member") for n, name in enumerate(("Alice", "Bob", "Carol"), 1))
SLACK = Slack(channels=("C1", "C2"), writers=("U1", "U2"))
WANTED = Schedule(name="mine", cron="0 9 * * *", timezone="UTC", repo="acme/shop", prompt="Secret plan.", cap_usd=25)
PRS = Trigger(on="pr_opened", name="new-prs", repo="acme/shop", channel="C1", prompt="Review it.")
THREAD = chat().origin.id


def propose(ledger, schedule=WANTED, asked=None, **changes):
    if "A" not in ledger.state.chats:
        ledger.state = state(claim(chat(**changes), (asked or message(may_write=True),), "read", NOW))
        ledger.start(slack=SLACK)
    ledger.apply(GatewayRecorded(TurnId("A", 1), Proposing(schedule)))
    return next((one.id for one in reversed(ledger.state.schedules.proposals)), None)


def click(ledger, proposal, person=ALICE, thread=THREAD):
    """Why it was refused, if it was."""
    before = ledger.state
    refusal = confirm_refusal(before, proposal, thread, as_asker(person, ledger.config), ledger.config, ledger.now)
    ledger.apply(ConfirmClicked(ConfirmClick(thread_id=thread, ts="2.0", proposal=proposal, user=person.id), person))
    assert (ledger.state.schedules == before.schedules) == bool(refusal)
    return refusal


def command(ledger, text, person=ALICE, channel="C1"):
    ts = f"{NOW:.0f}.{len(ledger.state.loose_posts)}"
    heard = SlackMessage(channel=channel, ts=ts, thread_ts=ts, user=person.id, text=text)
    ledger.apply(MessageHeard(heard, None), AuthorIdentified(heard, person, parse_command(text)))
    return plain_words(ledger.state.loose_posts[-1].post.content)


def test_nothing_exists_until_a_writer_clicks_and_only_the_first_click_counts(ledger):
    proposal = propose(ledger)
    assert propose(ledger) == proposal and len(ledger.state.chats["A"].outbox.posts) == 1
    assert ledger.tick(NINE) == [] and not ledger.state.schedules.made
    assert [click(ledger, proposal, one) for one in (CAROL, Person("U1", "Gone", "guest"))] == ["not_a_writer"] * 2
    assert click(ledger, proposal, thread=ThreadId("C2", "1.0")) == "stale"
    assert [click(ledger, proposal, one) for one in (BOB, ALICE)] == [None, "confirmed"]
    assert ledger.tick(NINE + 30) == [] and ledger.tick(NINE + DAY, result=None) == [NINE + DAY]
    (run,) = ledger.state.routines.runs
    assert (run.author, run.channel, run.prompt) == ("U2", "C1", "Secret plan.")
    command(ledger, "unschedule mine")
    assert click(ledger, proposal) == "stale"


@pytest.mark.parametrize(
    ("meanwhile", "refusal"),
    [
        (lambda ledger: ledger.tick(NOW + DAY + 1), "stale"),
        (lambda ledger: propose(ledger, replace(WANTED, cron="0 8 * * *")), "stale"),
        (lambda ledger: ledger.start(replace(DAILY, name="mine")), "name_taken"),
        (lambda ledger: ledger.start(*(replace(DAILY, name=f"s{n}") for n in range(100))), "too_many"),
        (lambda ledger: ledger.start(repos=(Repo(name="acme/shop", channels=("C2",)),)), "not_served"),
        (lambda ledger: ledger.start(profiles={"review": Profile(max_capability="read")}), "over_limit"),
    ],
)
def test_a_click_is_judged_by_what_holds_when_it_comes(ledger, meanwhile, refusal):
    proposal = propose(ledger, replace(WANTED, capability="write"))
    meanwhile(ledger)
    assert click(ledger, proposal) == refusal


@pytest.mark.parametrize(
    "changes",
    [
        {"asked": message(author="U3")},
        {"asked": message(author="U3", may_write=True)},
        {"asked": message(may_write=True, routine="schedule:daily")},
        {"asked": message(author="watcher", may_write=True, cause=Cause(kind="event", pr=1, fingerprint=""))},
        {"asked": message(author="github:ada", may_write=True, reply_to=GitHubPlace("acme/shop", 1))},
        {"origin": Terminal()},
    ],
)
def test_only_a_turn_that_a_writer_asked_for_in_slack_can_propose(ledger, changes):
    assert propose(ledger, **changes) is None


def test_a_turn_proposes_five_at_most(ledger):
    for number in range(7):
        propose(ledger, replace(WANTED, name=f"s{number}"))
    assert len(ledger.state.schedules.proposals) == 5


@pytest.mark.parametrize(
    ("lose", "words"),
    [
        (lambda ledger: ledger.start(slack=replace(SLACK, writers=("U2",))), "no longer a writer"),
        (lambda ledger: ledger.apply(PersonSeen(replace(ALICE, membership="guest"))), "no longer a writer"),
        (lambda ledger: ledger.start(repos=(Repo(name="acme/other"),)), "can no longer be reached"),
        (lambda ledger: ledger.start(repos=(Repo(name="acme/shop", channels=("C2",)),)), "can no longer be reached"),
    ],
)
def test_it_pauses_with_one_line_when_its_maker_loses_what_it_needs(ledger, lose, words):
    click(ledger, propose(ledger))
    lose(ledger)
    assert ledger.tick(NINE) == ledger.tick(NINE + DAY) == []
    (notice,) = ledger.state.routines.notices
    assert notice.channel == "C1" and words in plain_words(notice.line)
    if "writer" in words:
        assert "You are now its maker" in command(ledger, "resume schedule mine", BOB)
        ledger.tick(NINE + 2 * DAY, result=None)
        assert [run.author for run in ledger.state.routines.runs] == ["U2"]
    else:
        assert "stays paused" in command(ledger, "resume schedule mine") and "Secret" not in command(
            ledger, "schedules"
        )


def test_it_follows_its_repository_and_a_lower_cap_and_gives_way_to_the_config(ledger):
    click(ledger, propose(ledger))
    ledger.apply(RepoRenamed("acme/shop", "acme/store"))
    ledger.start(replace(DAILY, name="mine", cron="0 1 * * *"), repos=(Repo(name="acme/store"),), chat_spend_cap_usd=3)
    ledger.tick(NINE, result=None)
    assert [(run.routine.name, run.repo, run.cap_usd) for run in ledger.state.routines.runs] == [
        ("mine-2", "acme/store", 3)
    ]


def test_commands_see_only_their_own_channel_and_only_writers_change_anything(ledger):
    click(ledger, propose(ledger))
    ledger.start(DAILY)
    listed = command(ledger, "Schedules?", CAROL)
    assert "Secret plan." in listed and "Made by Alice" in listed and "Next: Fri 15 Jan 2027 09:00 UTC" in listed
    assert "has no schedule or trigger." in command(ledger, "schedules", channel="C2")
    assert command(ledger, "unschedule mine", channel="C2") == command(ledger, "unschedule nothing", channel="C2")
    assert "Only a writer" in command(ledger, "unschedule mine", CAROL)
    assert "in DREW's config" in command(ledger, "unschedule daily")
    assert "is paused" in command(ledger, "pause schedule daily")
    assert "is removed" in command(ledger, "unschedule `MINE`.")
    assert ledger.tick(NINE) == []
    assert "next run is on Sat 16 Jan" in command(ledger, "resume schedule daily")
    ledger.apply(RoutinePauseSet(RoutineId("schedule", "daily"), paused=True))
    command(ledger, "pause schedule daily")
    assert "only the operator" in command(ledger, "resume schedule daily")
    ledger.apply(SharingSeen("C1", is_shared=True))
    assert "Look." not in command(ledger, "schedules")


def test_loose_words_work_and_a_wrong_name_gets_commands_that_do(ledger):
    ledger.start(replace(DAILY, name="flaky-tests"), slack=SLACK, triggers=(PRS,))
    assert "*flaky-tests* is paused" in command(ledger, "Stop the Flaky Tests schedule")
    choices = command(ledger, "resume schedule flaky").split("`")[1::2]
    assert choices == ["resume schedule flaky-tests", "resume trigger new-prs"]
    assert "is resumed" in command(ledger, choices[0])


def test_a_trigger_is_listed_paused_and_resumed_in_its_own_channel(ledger):
    ledger.start(slack=SLACK, triggers=(PRS,))
    assert "Trigger *new-prs*: on a new pull request" in command(ledger, "schedules", CAROL)
    assert "new-prs" not in command(ledger, "schedules", channel="C2") + command(
        ledger, "pause trigger x", channel="C2"
    )
    assert "Only a writer" in command(ledger, "pause trigger new-prs", CAROL)
    assert "`pause trigger new-prs`" in command(ledger, "delete the trigger new-prs")
    assert "The trigger *new-prs* is paused" in command(ledger, "pause new PRs")
    assert plain_words(ledger.state.routines.notices[-1].line) == "Alice has paused the trigger *new-prs*."
    assert "Paused: a writer paused it" in command(ledger, "triggers")
    assert "is resumed" in command(ledger, "resume trigger new-prs")
    assert ledger.state.routines.known["trigger:new-prs"].paused is None
    ledger.apply(RoutinePauseSet(RoutineId("trigger", "new-prs"), paused=True))
    assert "only the operator" in command(ledger, "resume trigger new-prs")


def test_a_long_list_arrives_whole_in_messages_that_slack_takes_also_across_a_restart(ledger):
    schedules = [replace(DAILY, name=f"report-{number}", prompt="Look at R&D. " * 10) for number in range(10)]
    triggers = tuple(replace(PRS, name=f"prs-{number}", prompt="Review it. " * 12) for number in range(10))
    ledger.start(*schedules, slack=SLACK, triggers=triggers)
    words = command(ledger, "schedules")
    queued, sent = ledger.state, []
    while posts := next_posts(ledger.state):
        [(thread_id, post)] = posts.items()
        sent.append(next_part(ledger.state, thread_id, post))
        ledger.apply(PartSent(post, "1.1"))
        assert with_loose_parts_found(queued, {part.id for part in sent}).loose_posts == ledger.state.loose_posts
    assert len(sent) > 1 and max(len(part.mrkdwn) for part in sent) < 4000
    assert "\n\n".join(part.mrkdwn for part in sent).replace("&amp;", "&") == words


def test_a_backup_does_not_undo_a_triggers_pause_and_a_pull_request_keeps_its_place(ledger):
    ledger.start(replace(DAILY, name="new-prs"), slack=SLACK, triggers=(PRS,))
    backup = ledger.state
    command(ledger, "pause trigger new-prs")
    pr = NewPr(number=1, title="", author="ada", branch="fix", created_at=NOW + 9, due_at=NOW + 9, attempts=1)
    run = replace(run_for(PRS, "pr:1", pr.due_at, AlertRun("new-prs"), ""), new_pr=pr)
    notices, ledger.state = ledger.state.routines.notices, with_run_queued(backup, run, NOW + 9)
    ledger.apply(SchedulesCompared("C1", tuple(notice.id for notice in notices)))
    trigger = ledger.state.routines.of(run.routine)
    assert (trigger.paused, trigger.unstarted, ledger.state.routines.runs) == ("person", (pr,), ())
    assert ledger.routine("new-prs").paused is None


def test_a_pause_for_runs_that_ran_out_of_money_says_so(ledger):
    ledger.state = state(chat(budget=Budget(0.001, 0.02)))
    ledger.start(DAILY)
    for day in range(3):
        ledger.tick(NINE + day * DAY, result=None)
        ledger.state = with_run_changed(ledger.state, replace(ledger.state.routines.runs[0], chat_id="A"))
        ledger.end_runs("failed")
    words = plain_words(ledger.state.routines.notices[0].line)
    assert "used up its spend cap" in words and "raise `cap_usd` of the schedule daily" in words


def test_a_request_that_only_begins_like_a_command_goes_to_the_agent():
    assert parse_command("Unschedule “flaky_tests”") == Command("unschedule", schedule="flaky_tests")
    for text in ("unschedule the job in ci.yml", "unscheduled", "schedules are slow", "pause schedules"):
        assert parse_command(text) is None


def restored(ledger, backup, channel="C1"):
    """The backup's ledger fires for the first time that it can, and is then shown the channel's notices."""
    notices = tuple(notice.id for notice in reversed(ledger.state.routines.notices))
    ledger.state = backup
    ledger.tick(NINE, result=None)
    ledger.apply(SchedulesCompared(channel, ("", "schedule:mine:1", *notices)))
    ledger.tick(NINE + 60, result=None)
    return list(ledger.state.schedules.made), ledger.routine("mine").paused, len(ledger.state.routines.runs)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([], ["unschedule"], ([], None, 0)),
        ([], ["pause schedule"], (["mine"], "person", 0)),
        ([], ["pause schedule", "resume schedule"], (["mine"], None, 1)),
        (["pause schedule"], ["resume schedule"], (["mine"], None, 1)),
        (["pause schedule"], ["resume schedule", "pause schedule"], (["mine"], "person", 0)),
    ],
)
def test_a_backup_does_not_undo_a_command(ledger, before, after, expected):
    click(ledger, propose(ledger))
    for words in before:
        command(ledger, f"{words} mine")
    backup = ledger.state
    for words in after:
        command(ledger, f"{words} mine")
    assert restored(ledger, backup) == expected


def test_a_notice_is_not_carried_out_again_nor_on_a_namesake_nor_from_another_channel(ledger):
    click(ledger, propose(ledger))
    backup = ledger.state
    command(ledger, "pause schedule mine")
    ledger.apply(RoutinePauseSet(RoutineId("schedule", "mine"), paused=False))
    assert restored(ledger, ledger.state) == (["mine"], None, 1)
    command(ledger, "unschedule mine")
    removed = ledger.state
    assert restored(ledger, backup, channel="C2") == (["mine"], None, 1)
    ledger.state = removed
    click(ledger, propose(ledger, replace(WANTED, prompt="Another plan.")))
    assert restored(ledger, ledger.state)[:2] == (["mine"], None)
