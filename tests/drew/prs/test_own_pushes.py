"""Whose push a new head is. The gateway records a push before GitHub takes or rejects it."""

import pytest

from drew.model.turns.turn import TurnId
from drew.permissions.recording import with_record
from drew.permissions.records import Pushing
from drew.prs.observe import observe
from drew.prs.rerequests import reviews_to_rerequest
from tests.drew.factories import CONFIG, NOW, PR, review, snapshot, state, watching


def after_steps(steps):
    """The step `a>b` is DREW's push of b over a. A head alone is a snapshot."""
    chat = watching()
    for number, step in enumerate(steps.split()):
        replaced, _, head = step.rpartition(">")
        now = NOW + 200 * number
        if replaced:
            chat = with_record(state(chat), TurnId("A", 1), Pushing("b", head, replaced), CONFIG, now).chats["A"]
        else:
            chat = observe(chat, PR, snapshot(head=head), True, CONFIG, now)
    return chat


@pytest.mark.parametrize("steps", ["h h>a a>b a", "h h>a a>b a>c a", "h h>a a>b b>c b", "h h>a a>b h a", "h h>a a>b b"])
def test_a_push_stays_drews_when_a_later_one_is_rejected(steps):
    chat = after_steps(steps)
    [watch] = chat.watches
    assert not watch.head.pushed_by_person and watch.overview.last_act.kind == "pushed"
    asked = review("CHANGES_REQUESTED", "No.", commit="h")
    assert reviews_to_rerequest(chat, watch, snapshot(head=watch.head.oid, standing_reviews=(asked,)), CONFIG)


@pytest.mark.parametrize(
    "steps",
    ["h h>a p>b p", "h p>a p>b p", "h h>a a>b b a", "h h>a a>b b p a"],
    ids=["between DREW's", "before two that are rejected", "back to DREW's first", "back there later"],
)
def test_a_persons_push_stays_theirs(steps):
    assert after_steps(steps).watches[0].head.pushed_by_person
