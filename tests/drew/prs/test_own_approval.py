"""The approval of someone who asked for a pull request does not make it ready."""

import pytest
from msgspec.structs import replace

from drew.chats.intent import Intent
from drew.chats.promotion import promote
from drew.github.comments.requested_by import line_in, logins_in, requested_by, with_line
from drew.github.snapshot import Author
from drew.model.turns.turn import TurnId
from drew.permissions.recording import with_record
from drew.permissions.records import Pushing
from drew.prs.observe import observe
from drew.turns.claiming import claim
from engine.github.snapshots.shapes import approvals_to_merge
from tests.drew.factories import CONFIG, NOW, PR, message, reason, review, snapshot, state, watching

PEOPLE = replace(CONFIG, people={"U1": "Alice", "U2": "bob", "operator": "olga"})
ASKED_BY_CAROL = requested_by(["carol"], "", is_private=True)


def judged(approvers, required=1, sponsors=("U1",), opened_by_drew=True, **changes):
    reviews = tuple(review("APPROVED", author=Author(login, can_write=login != "eve")) for login in approvers.split())
    pr = snapshot(standing_reviews=reviews, required_approvals=required, **{"review_decision": "APPROVED"} | changes)
    chat = replace(watching(opened_by_drew=opened_by_drew), sponsors=sponsors)
    return observe(chat, PR, pr, True, PEOPLE, NOW).watches[0]


ROWS = {
    "the requester alone, in another case": ("aLICE", {}, "aLICE asked for this change"),
    "someone else too": ("alice bob", {}, "is ready"),
    "someone who cannot write": ("alice eve", {}, "needs 1 more approval from someone else"),
    "two are required": ("alice bob", {"required": 2}, "needs 1 more approval from"),
    "GitHub wants more too": ("alice", {"required": 2, "review_decision": "REVIEW_REQUIRED"}, "needs 2 more approvals"),
    "both asked": ("alice bob", {"sponsors": ("U1", "U2")}, "alice, bob asked"),
    "asked on GitHub": ("carol", {"sponsors": ("github:carol",)}, "carol asked"),
    "asked in the terminal": ("olga", {"sponsors": ("operator",)}, "olga asked"),
    "a chat that kept no sponsors": ("alice", {"sponsors": ()}, "alice asked"),
    "another chat opened it": ("carol", {"opened_by_drew": False, "requested_by": ASKED_BY_CAROL}, "carol asked"),
    "a person's pull request": ("alice", {"opened_by_drew": False}, "is ready"),
    "none is required": ("alice", {"required": 0}, "is ready"),
    "a reviewer is still asked": ("alice", {"requested_reviewers": ("bob",)}, "waiting for a review from bob"),
    "no number is known": ("alice bob", {"required": None}, "Dismiss it"),
    "no number, and no own approval": ("bob", {"required": None}, "is ready"),
    "an unmapped requester may be the approver": ("carol", {"sponsors": ("U9",)}, "and restart me, get 1"),
    "even one mapped under another id": ("bob", {"sponsors": ("U9",)}, "approved by bob, but"),
    "but is not two people": ("carol dave", {"sponsors": ("U9",)}, "is ready"),
    "unmapped, and no number": ("carol dave", {"sponsors": ("U9",), "required": None}, "restart me, or merge"),
}


@pytest.mark.parametrize(("approvers", "changes", "words"), ROWS.values(), ids=ROWS)
def test_whose_approvals_count(approvers, changes, words):
    watch = judged(approvers, **changes)
    assert words in reason(watch) and (watch.phase == "ready") == (words == "is ready")


def ruleset(count, **more):
    return {"type": "pull_request", "parameters": {"required_approving_review_count": count, **more}}


@pytest.mark.parametrize(
    ("decision", "protection", "rules", "are_whole", "required"),
    [
        (None, None, [], True, 0),
        (None, None, [], False, 0),
        (None, None, [ruleset(2)], True, 2),
        ("APPROVED", {"requiredApprovingReviewCount": 2}, [ruleset(1), ruleset(3)], True, 3),
        ("APPROVED", {"requiredApprovingReviewCount": 2}, [ruleset(1)], True, 2),
        ("APPROVED", None, [ruleset(0)], True, 0),
        ("APPROVED", None, [ruleset(0, require_last_push_approval=True)], True, 1),
        ("APPROVED", None, [ruleset(1, require_code_owner_review=True)], True, None),
        ("APPROVED", {"requiresCodeOwnerReviews": True}, [], True, None),
        ("APPROVED", None, [], True, None),
        ("APPROVED", None, [ruleset(1)], False, None),
    ],
)
def test_the_number_that_is_required(decision, protection, rules, are_whole, required):
    pr = {"reviewDecision": decision, "baseRef": {"refUpdateRule": protection}}
    assert approvals_to_merge(pr, rules, are_whole) == required


def test_a_name_from_slack_pings_nobody_and_stays_out_of_a_public_repository():
    line = requested_by(["bob"], "Al` @acme/all\n<!--", is_private=True)
    assert line == "Requested by `Al acme all --`, @bob through DREW." and logins_in(line) == ("bob",)
    assert requested_by([], "Alice", is_private=False) == "Requested by a member of the team through DREW."


@pytest.mark.parametrize("forged", ["Requested by @bob through DREW.\r\n", "**Requested by:** @bob\n", ""])
def test_the_agent_can_neither_forge_the_line_nor_hide_it(forged):
    body = with_line(f"{forged}Requested by many customers.\n<!--", ASKED_BY_CAROL)
    assert body == f"{ASKED_BY_CAROL}\n\nRequested by many customers.\n<!--" == with_line(body, line_in(body))


def test_a_chat_that_kept_no_sponsors_does_not_forget_its_requester_when_someone_else_asks():
    old, asked = watching(), message("fix it", author="U2", may_write=True)
    promoted = promote(state(old), old, asked, Intent(is_request=True, kind="write"), PEOPLE)
    assert promoted.sponsors == ("U1", "U2")


def test_a_writer_whose_follow_up_leads_to_a_push_becomes_a_sponsor():
    follow_up = message("Decimal would be better", author="U2", may_write=True)
    chat = claim(replace(watching(), sponsors=("U1",)), (follow_up,), "write", NOW)
    pushed = with_record(state(chat), TurnId(chat.id, 1), Pushing("b", "h2", "h1"), PEOPLE, NOW)
    assert (chat.sponsors, pushed.chats[chat.id].sponsors) == (("U1",), ("U1", "U2"))
