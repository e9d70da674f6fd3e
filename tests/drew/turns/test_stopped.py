"""A stop takes the turn's grant away, so whatever it was preparing fails. None of that is news."""

import pytest

from drew.claude.summary import Summary
from drew.events.turns import TurnEnded
from drew.model.turns.turn import Outcome, ServiceFault
from drew.turns.claiming import claim
from drew.turns.stages import stopping
from tests.drew.factories import NOW, after, chat, message, said, state

REFUSED = "DREW refused this (turn-token): this token belongs to no running turn."


@pytest.mark.parametrize(
    "outcome",
    [
        Outcome("stopped", service_faults=(ServiceFault("db", f"did not start: {REFUSED}"),)),
        Outcome("stopped", setup_error=REFUSED),
        Outcome("exited", files_left_out=("half-written.bin",)),
        Outcome("clone_failed", detail=REFUSED),
        Outcome("unreachable", detail=REFUSED),
        Outcome("not_started", detail=REFUSED),
    ],
)
def test_a_stopped_turn_adds_nothing_to_the_reply_to_the_stop(outcome):
    running, ended = claim(chat(), (message(),), "read", NOW), TurnEnded("A", outcome, Summary())
    assert said(after(state(running), ended).chats["A"])
    assert said(after(state(stopping(running)), ended).chats["A"]) == []
