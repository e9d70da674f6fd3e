import pytest
from msgspec.structs import replace

from drew.chats.commands import Command, parse_command, run_command
from drew.chats.inbox import enqueue
from drew.model.activity import BackingOff
from drew.model.chat import with_work
from drew.model.prs.watch import Cause, DriveState
from drew.prs.drive import next_step
from drew.turns.claiming import claim
from drew.wording.commands import command_reply
from tests.drew.factories import CONFIG, NOW, PR, chat, message, watching


def test_a_stop_that_the_catch_up_finds_late_spares_newer_work():
    running = claim(chat(), (message(position=10),), "read", NOW)
    assert run_command(running, Command("stop"), NOW, position=9)[0] == running
    queued = enqueue(enqueue(running, message("later", position=13)), message("earlier", position=11))
    assert [waiting.text for waiting in queued.pending] == ["earlier", "later"]
    stopped, _ = run_command(queued, Command("stop"), NOW, position=12)
    assert stopped.run.is_stopping and [waiting.text for waiting in stopped.pending] == ["later"]


def test_an_event_that_is_stopped_while_it_waits_out_an_outage_gets_no_wake():
    red = watching(phase="red", fingerprint="f", drive=DriveState(began_at=NOW, still_since=NOW, fired=("f",)))
    event = message("It is red.", cause=Cause("event", PR.number, "f", repo=PR.repo))
    waiting = replace(red, activity=BackingOff(messages=(event,), since=NOW, retry_at=NOW + 30))
    stopped, _ = run_command(waiting, Command("stop"), NOW)
    assert next_step(stopped, stopped.watch(PR), CONFIG, NOW).what == "end"


@pytest.mark.parametrize(
    ("text", "number"),
    [("Please stop watching", 0), ("stop watching, please", 0), ("please stop watching #12 please!", 12)],
)
def test_stop_watching_may_be_polite_as_stop_may(text, number):
    assert parse_command(text) == Command("stop watching", number)


@pytest.mark.parametrize(
    "text", ["stop watching it", "Please stop watching this PR.", "stop watching the pull request"]
)
def test_stop_watching_it_drops_the_only_watch_and_none_of_several(text):
    one = watching()
    assert run_command(one, parse_command(text), NOW)[0].watches == ()
    two = with_work(one, watches=(*one.watches, replace(one.watches[0], pr=PR.number + 1)))
    kept, reply = run_command(two, parse_command(text), NOW)
    assert kept == two and "I dropped none" in command_reply(reply)


@pytest.mark.parametrize("text", ["- stop", "— stop", "、stop", "stop :pray:", "stop! :octagonal_sign::+1:"])
def test_a_pause_after_the_mention_and_an_emoji_at_the_end_are_punctuation(text):
    assert parse_command(text) == Command("stop")


def test_a_filler_or_an_emoji_does_not_hide_a_stop():
    for text in ("stop pls", "ok stop", "whoa, stop!", "stop :pray:", ":octagonal_sign: STOP"):
        assert parse_command(text) == Command("stop")
    assert parse_command("cancel please") == Command("cancel")
    assert [parse_command(text) for text in ("ok stop the job", "please cancel the order", ":stop:")] == [None] * 3
