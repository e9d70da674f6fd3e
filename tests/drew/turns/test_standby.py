import pytest
from msgspec.structs import replace

from drew.model.activity import Cleaning
from drew.model.chat import with_session, with_work, with_workspace
from drew.model.turns.turn import TurnId
from drew.turns.claiming import claim
from drew.turns.spec import TurnSpec
from drew.turns.standby import LONGEST_WAIT_S, expected_after, still_expected
from tests.drew import factories
from tests.drew.factories import CONFIG, NOW

PLENTY = 2**40


def answered(chat_id="A", **changes):
    return with_workspace(with_session(factories.chat(chat_id, turns=1, **changes), exists=True), exists=True)


def last_turn(chat, **changes):
    words = {"repo": chat.repo, "profile": "review", "frame": "frame", "message": "why?", "capability": "read"}
    limits = {"timeout_s": 600, "budget_usd": 25}
    return TurnSpec(turn=TurnId(chat.id, 1), session_id=chat.session.id, resume=False, **limits, **words | changes)


def kept(*chats, now=NOW + 10, free=PLENTY, paused=False, **settings):
    """Each chat was answered a second later than the one before it."""
    before = [answered(chat.id) for chat in chats]
    expected = [expected_after(last_turn(chat), chat, CONFIG, NOW + n) for n, chat in enumerate(before)]
    left = still_expected(expected, factories.state(*chats, paused=paused), replace(CONFIG, **settings), now, free)
    return "".join(one.spec.turn.chat for one in left)


def running(chat):
    return claim(chat, (factories.message(),), "read", NOW)


def test_the_next_turn_is_expected_to_resume_with_the_money_and_the_branch_that_the_last_one_left():
    chat = with_work(answered(spent_usd=1.5), branch="drew/tax")
    spec = expected_after(last_turn(chat, attachments=("a.png",)), chat, CONFIG, NOW).spec
    assert (spec.turn.number, spec.resume, spec.budget_usd, spec.branch) == (2, True, 23.5, "drew/tax")
    assert (spec.message, spec.attachments) == ("", ())


def test_none_is_expected_after_a_turn_on_a_copy_or_one_that_went_badly():
    chat = answered()
    assert expected_after(last_turn(chat, workspace_use="copy"), chat, CONFIG, NOW) is None
    for after in (with_session(chat, exists=False), with_session(chat, interrupted=True)):
        assert expected_after(last_turn(chat), after, CONFIG, NOW) is None


def test_the_newest_wait_and_only_in_slots_that_no_turn_uses():
    a, b, c = map(answered, "ABC")
    assert kept(a, b, c) == "CB"
    assert kept(a, b, c, standby_turns=1) == "C"
    assert kept(running(a), b, c, max_running_turns=2) == "AC"
    assert kept(running(a), b, c, max_running_turns=1) == "A"


@pytest.mark.parametrize("hold", [{"now": NOW + LONGEST_WAIT_S}, {"now": 0}, {"free": 0}, {"paused": True}])
def test_none_waits_too_long_or_while_no_turn_could_start(hold):
    assert kept(answered(), **hold) == ""


def test_none_waits_for_a_chat_that_has_moved_on():
    chat = answered()
    for changed in (
        replace(chat, state="done"),
        replace(chat, turns=2),
        replace(chat, activity=Cleaning()),
        with_workspace(chat, exists=False),
        with_workspace(chat, cancelled=True),
        answered(spent_usd=25),
    ):
        assert kept(changed) == ""
