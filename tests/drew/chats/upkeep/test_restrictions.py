"""The config in force binds the chats that exist."""

from typing import get_args

import pytest
from msgspec.structs import replace

from drew.chats.commands import Command, run_command
from drew.chats.upkeep.set_aside import with_work_set_aside
from drew.config.schema import Drive, GitHub, Profile, Repo, Slack
from drew.errors import DrewError
from drew.events.chats import ChatsImported, RepoRenamed
from drew.events.operator import WatchAdded
from drew.events.turns import EngineStarted, SchedulerWoke
from drew.github.pr_facts import PrFacts
from drew.model.activity import BackingOff, Launched
from drew.model.budget import Budget
from drew.model.chat import with_run, with_work
from drew.model.front_ends.origin import SlackThread, Terminal, ThreadId
from drew.model.message import WATCHER
from drew.model.outbox import queue_post
from drew.model.posts.commands import CommandName
from drew.model.posts.turns import Answer
from drew.model.prs.watch import Cause, MergeOffer
from drew.permissions.granting import grant_for
from drew.permissions.reach import reachable_repos
from drew.slack.access import PersonSeen, SharingSeen
from drew.slack.incoming.people import Person
from drew.turns.claiming import claim
from tests.drew.factories import CONFIG, NOW, PR, after, chat, message, said, state, watching

START, WAKE = EngineStarted(), SchedulerWoke((), None, 2**40)
ASKED = message("fix it", may_write=True)
MERGED = message("#2 merged", WATCHER, may_write=True, cause=Cause("merged", 2, repo=PR.repo))
APPROVED = MergeOffer("h1", "A-1", NOW, "1.1", approved_by="U2")
SUSPENDING = {
    "unserved_channel": replace(CONFIG, slack=Slack(channels=("C2",))),
    "repo_removed": replace(CONFIG, repos=(Repo(name="acme/shpo"),)),
    "narrowed": replace(CONFIG, repos=(Repo(name="acme/shop", channels=("C2",)),)),
    "name_not_found": replace(CONFIG, slack=Slack(channels=("#eng",))),
}
READ_ONLY = {
    "max_capability": replace(CONFIG, profiles={"review": Profile(max_capability="read")}),
    "channel_has_another_profile": replace(CONFIG, profiles={"ask": Profile(channels=("C1",), max_capability="read")}),
    "writer_removed": replace(CONFIG, slack=Slack(channels=("C1",), writers=("U2",))),
}


def each(configs):
    return pytest.mark.parametrize("config", configs.values(), ids=configs)


def busy():
    waiting = replace(watching(due="event", judged_at_turn=0, offer=APPROVED), inbox=(MERGED, ASKED))
    return queue_post(waiting, Answer(1, "The secret is in acme/shop.", ()))


def running():
    return with_run(claim(watching(), (ASKED,), "write", NOW), stage=Launched("token"))


@each(SUSPENDING)
def test_a_suspended_chat_does_nothing_says_one_line_and_gets_everything_back(config):
    suspended = after(state(busy()), START, WAKE, START, WAKE, config=config)
    held = suspended.chats["A"]
    assert (held.run, held.watches, held.pending) == (None, (), ())
    [line] = said(held)
    assert "suspended" in line and "1 watched pull request, 1 waiting message, 1 unsent post" in line
    assert "acme" not in line

    back = after(suspended, START, START).chats["A"]
    assert back.restriction is None and back.pending == (MERGED, ASKED)
    assert [(watch.pr, watch.due, watch.offer.approved_by) for watch in back.watches] == [(1, "", "")]
    assert "access back" in said(back)[1] and said(back)[2:] == ["The secret is in acme/shop."]


@each(READ_ONLY)
def test_a_read_only_chat_answers_people_and_acts_on_no_event(config):
    backing_off = replace(watching(), activity=BackingOff(messages=(MERGED, ASKED), since=NOW, retry_at=0))
    for before in (busy(), backing_off):
        held = after(state(before), START, WAKE, config=config).chats["A"]
        assert (held.run.capability, [one.id for one in held.run.messages], held.watches) == ("read", [ASKED.id], ())
        assert sum("read-only" in line for line in said(held)) == 1


@each(READ_ONLY)
def test_an_adopted_turn_loses_write_even_before_the_start_is_committed(config):
    assert grant_for(state(running()), "token", {}, CONFIG, NOW).capability == "write"
    grant = grant_for(state(running()), "token", {}, config, NOW)
    assert (grant.capability, grant.write_set.allowed, grant.prs) == ("read", (), {})
    assert after(state(running()), START, config=config).chats["A"].run.capability == "read"


@each(SUSPENDING)
def test_an_adopted_turn_of_a_suspended_chat_has_no_grant_and_is_stopped(config):
    assert grant_for(state(running()), "token", {}, config, NOW) is None
    held = after(state(running()), START, config=config).chats["A"]
    assert held.run.is_stopping and "stopped the turn" in said(held)[0]


@each(SUSPENDING | READ_ONLY)
def test_a_chat_from_the_archive_or_a_rebuild_is_bound_in_the_same_commit(config):
    assert after(state(), ChatsImported([watching()]), config=config).chats["A"].watches == ()


@each(SUSPENDING)
def test_the_operator_cannot_arm_a_watch_in_a_suspended_chat(config):
    with pytest.raises(DrewError, match="suspended"):
        after(state(), WatchAdded(chat(), PrFacts(key=PR, state="open")), config=config)


@pytest.mark.parametrize(
    ("before", "config", "cause"),
    [
        (chat(profile="incident"), CONFIG, "its profile"),
        (chat(profile="incident"), replace(CONFIG, profiles={"incident": Profile(channels=("C2",))}), "its profile"),
        (chat(profile="incident", origin=Terminal()), CONFIG, "its profile"),
        (chat(origin=SlackThread(ThreadId("D1", "1.1"))), CONFIG, "`dms`"),
    ],
)
def test_the_line_names_what_was_taken(before, config, cause):
    [line] = said(after(state(before), START, config=config).chats["A"])
    assert cause in line


def test_without_slack_its_chats_rest_and_local_ones_go_on():
    local = chat("B", origin=Terminal(), inbox=(ASKED,))
    chats = after(state(busy(), local), START, WAKE, config=replace(CONFIG, slack=None)).chats
    assert (chats["A"].run, chats["A"].watches, said(chats["A"])) == (None, (), []) and chats["B"].run


def test_a_chat_that_is_done_is_told_only_when_it_is_revived():
    config = READ_ONLY["max_capability"]
    resting = after(state(chat(capability="write", state="done")), START, config=config)
    assert said(resting.chats["A"]) == []
    revived = after(resting, ChatsImported([replace(resting.chats["A"], state="active")]), config=config)
    assert len(said(revived.chats["A"])) == 1


@pytest.mark.parametrize(("name", "watches", "pending"), [("cancel", 0, 0), ("stop", 1, 0), ("stop watching", 0, 1)])
def test_commands_reach_what_is_set_aside(name, watches, pending):
    held = after(state(busy()), START, config=SUSPENDING["narrowed"]).chats["A"]
    commanded, reply = run_command(held, Command(name), NOW)
    assert "https://pr" not in repr(reply)
    back = after(state(commanded), START).chats["A"]
    assert (len(back.watches), len(back.pending)) == (watches, pending)


@pytest.mark.parametrize(
    "command", [*map(Command, get_args(CommandName)), Command("stop watching", means_only_watch=True)], ids=repr
)
def test_every_command_is_answered_during_a_suspension(command):
    [watch] = busy().watches
    two = with_work(busy(), watches=(watch, replace(watch, pr=2)))
    held = after(state(two), START, config=SUSPENDING["narrowed"]).chats["A"]
    commanded, reply = run_command(held, command, NOW)
    assert with_work_set_aside(queue_post(commanded, reply)).outbox.posts[-1].content == reply


def test_a_pull_request_that_another_chat_took_on_meanwhile_stays_there():
    held = after(state(watching()), START, config=SUSPENDING["narrowed"]).chats["A"]
    chats = after(state(held, replace(watching(), id="B")), START).chats
    assert (len(chats["A"].watches), len(chats["B"].watches)) == (0, 1)
    assert "Another chat has taken on #1" in said(chats["A"])[-1]


def test_watches_that_are_set_aside_follow_a_rename():
    config = replace(CONFIG, repos=(Repo(name="acme/store"),))
    back = after(state(watching()), START, RepoRenamed("acme/shop", "acme/store"), config=config).chats["A"]
    assert [watch.repo for watch in back.watches] == ["acme/store"]


def test_a_removed_writer_loses_their_approval_and_their_message_while_the_chat_goes_on():
    config = replace(CONFIG, slack=Slack(channels=("C1",), writers=("U1",)))
    before = replace(watching(offer=APPROVED), inbox=(message("push it", "U2", may_write=True), ASKED))
    held = after(state(before), START, WAKE, config=config).chats["A"]
    assert (held.run.capability, held.inbox, held.watches[0].offer.approved_by) == ("read", (ASKED,), "")
    assert held.run.workspace_use == "copy"
    assert "did not merge #1" in said(held)[0] and "<@U2> you are not among" in said(held)[1]


def test_a_writer_who_is_named_by_their_grid_id_stays_one():
    config = replace(CONFIG, slack=Slack(channels=("C1",), writers=("W1",)))
    seen = PersonSeen(Person("U1", "Alice", "member", grid_id="W1"))
    assert after(state(watching()), seen, START, config=config).chats["A"].watches


@pytest.mark.parametrize(
    ("person", "is_out"),
    [
        (Person("U1", "Alice", "guest"), True),
        (Person("U1", "Alice", "unknown", is_deactivated=True), True),
        (Person("U1", "U1", "unknown"), False),
    ],
)
def test_a_former_member_starts_nothing(person, is_out):
    held = after(state(replace(watching(), inbox=(ASKED,))), PersonSeen(person), WAKE).chats["A"]
    assert (held.run is None, held.watches == (), len(said(held))) == (is_out, is_out, 2 * is_out)


def test_shared_channels_lets_a_shared_channel_work_until_it_is_taken_out():
    allowed = replace(CONFIG, slack=Slack(channels=("C1",), shared_channels=("C1",)))
    shared = after(state(watching()), SharingSeen("C1", True), config=allowed)
    assert shared.chats["A"].watches
    assert "another organisation" in said(after(shared, START).chats["A"])[0]


def test_a_lowered_cap_binds_and_a_corrected_one_is_back():
    lowered = after(
        state(chat(spent_usd=3, inbox=(ASKED,))), START, START, config=replace(CONFIG, chat_spend_cap_usd=2)
    )
    [line] = said(lowered.chats["A"])
    assert "$2.00" in line and after(lowered, WAKE, config=replace(CONFIG, chat_spend_cap_usd=2)).chats["A"].run is None
    assert after(lowered, START, WAKE).chats["A"].run


def test_a_chat_from_an_older_release_keeps_its_cap_until_the_configs_is_lowered():
    old = replace(chat(), configured_cap_usd=0, budget=Budget(35))
    upgraded = after(state(old), START)
    assert upgraded.chats["A"] == old
    lowered = replace(CONFIG, chat_spend_cap_usd=2)
    from_archive = ChatsImported([replace(old, id="B")])
    assert [one.budget.cap_usd for one in after(upgraded, START, from_archive, config=lowered).chats.values()] == [2, 2]


def test_a_turn_whose_container_has_a_removed_mount_is_stopped():
    mounting = replace(CONFIG, profiles={"review": Profile(mounts={"runbooks": "/runbooks"})})
    held = after(after(state(running()), START, config=mounting), START).chats["A"]
    assert held.run.is_stopping and "`runbooks`. I stopped the turn" in said(held)[0]


def test_each_chat_is_told_once_of_the_settings_that_it_used_and_lost():
    generous = replace(
        CONFIG,
        repos=(
            Repo(name="acme/shop", egress=("packages.example", "moved.org"), allow_workflow_edits=True),
            Repo(name="a/b"),
        ),
        drive=Drive(merge="on_approval"),
        github=GitHub(review_bots=("claude",)),
    )
    strict = replace(
        CONFIG,
        repos=(Repo(name="acme/shop"), Repo(name="a/b")),
        profiles={"review": Profile(egress=("moved.org",))},
        github=GitHub(review_bots=()),
    )
    before = after(state(watching(), chat("B"), chat("C", "a/b"), chat("D", state="done")), START, config=generous)
    chats = after(before, START, START, config=strict).chats
    [writing], [reading] = said(chats["A"]), said(chats["B"])
    assert (
        all(lost in writing for lost in ("packages.example", "workflow", "merge", "claude")) and "moved" not in writing
    )
    assert "packages.example" in reading and "merge" not in reading
    assert said(chats["C"]) == said(chats["D"]) == []


@pytest.mark.parametrize(
    ("origin", "names"),
    [
        (SlackThread(ThreadId("C7", "1.1")), ["a/payroll", "a/shop"]),
        (SlackThread(ThreadId("C8", "1.1")), ["a/legal", "a/shop"]),
        (SlackThread(ThreadId("C1", "1.1")), ["a/shop"]),
        (SlackThread(ThreadId("D1", "1.1")), ["a/shop"]),
        (Terminal(), ["a/payroll", "a/shop", "a/legal", "a/misspelt"]),
    ],
)
def test_who_reaches_which_repository(origin, names):
    channels = {"a/payroll": ("C7",), "a/shop": (), "a/legal": ("C8",), "a/misspelt": ("#nowhere",)}
    config = replace(CONFIG, repos=tuple(Repo(name=name, channels=own) for name, own in channels.items()))
    assert [repo.name for repo in reachable_repos(state(), config, origin)] == names
