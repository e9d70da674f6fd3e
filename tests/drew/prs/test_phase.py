import pytest
from msgspec.structs import replace

from drew.config.schema import Verdict
from drew.github.snapshot import Author, Check, Ejection
from drew.prs.observe import observe
from engine.github.snapshots.shapes import current_checks
from tests.drew.factories import CONFIG, NOW, PR, comment, review, said, snapshot, watching

ALICE, BOT, STRANGER = Author("alice", can_write=True), Author("claude", is_bot=True), Author("eve")
WITH_VERDICT = replace(CONFIG, drive=replace(CONFIG.drive, verdict=Verdict(author="Claude[bot]")))


def check(state, name="test", required=False):
    return Check(name=name, state=state, required=required)


def ejected(reason, enqueued_at=NOW - 99):
    return Ejection(id="E", reason=reason, enqueued_at=enqueued_at)


def judged(pr, config=CONFIG, chat=None, now=NOW):
    return observe(chat or watching(), PR, pr, True, config, now)


def asks(**changes):
    return {"standing_reviews": (review("CHANGES_REQUESTED", **changes),)}


ROWS = {
    "no CI and no rules": ({}, "ready"),
    "a hook or an optional failure": ({"merge_state": "UNSTABLE"}, "ready"),
    "queued, whatever else": ({"in_queue": True, "checks": (check("failed"),), "mergeable": "UNKNOWN"}, "queue"),
    "a person's draft, whatever else": ({"is_draft": True, "mergeable": "CONFLICTING"}, "draft"),
    "a conflict outranks CI, which will not run": (
        {"mergeable": "CONFLICTING", "checks": (check("expected"),)},
        "conflict",
    ),
    "behind and otherwise ready": ({"merge_state": "BEHIND"}, "conflict"),
    "behind and not approved": ({"merge_state": "BEHIND", "review_decision": "REVIEW_REQUIRED"}, "held"),
    "behind and still running": ({"merge_state": "BEHIND", "checks": (check("running"),)}, "ci"),
    "blocked with no reason": ({"merge_state": "BLOCKED"}, "held"),
    "any failure, where none is required": ({"checks": (check("failed"), check("running", "b"))}, "red"),
    "an optional failure": ({"checks": (check("failed"), check("passed", "b", required=True))}, "ready"),
    "cancelled with no successor": ({"checks": (check("cancelled"),)}, "red"),
    "a required check that never reported": ({"checks": (check("expected", required=True),)}, "ci"),
    "a run that needs approval": ({"checks": (check("needs_approval"), check("expected", "b", True))}, "held"),
    "green, on a head too new to trust": ({"checks": (check("passed"),), "updated_at": NOW - 10}, "ci"),
    "changes requested with no rule about reviews": (asks(), "changes_requested"),
    "changes requested on an older head": (asks(commit="h0") | {"review_decision": "CHANGES_REQUESTED"}, "review"),
    "changes requested, and the reviewer asked again": (asks() | {"requested_reviewers": ("bob",)}, "review"),
    "changes requested by a stranger": (asks(author=STRANGER), "ready"),
    "a bot's old request that still blocks": (
        asks(author=BOT, commit="h0") | {"review_decision": "CHANGES_REQUESTED"},
        "held",
    ),
    "approved, with another reviewer still asked": (
        {"requested_reviewers": ("carol",), "review_decision": "APPROVED"},
        "ready",
    ),
    "a required review with nobody asked": ({"review_decision": "REVIEW_REQUIRED", "merge_state": "BLOCKED"}, "held"),
    "a writer's thread": ({"threads": ((comment(),),)}, "comments"),
    "a thread that the author answered": ({"threads": ((comment(), comment("So.", ALICE)),)}, "ready"),
    "a stranger's last word hides nothing": ({"threads": ((comment(), comment("+1", STRANGER)),)}, "comments"),
    "a comment with no thread to answer in": ({"comments": (comment(), comment("Done.", ALICE, at=NOW))}, "comments"),
    "a review with only a body": ({"reviews": (review("COMMENTED", "Hm."),)}, "comments"),
    "an empty review": ({"reviews": (review("COMMENTED"),)}, "ready"),
    "a person named like a review bot": ({"comments": (comment(author=Author("claude")),)}, "ready"),
    "DREW's own comment": ({"comments": (comment(author=BOT, by_viewer=True),)}, "ready"),
    "stacked": ({"base_pr": 7, "requested_reviewers": ("bob",)}, "stacked"),
    "ejected for a check": ({"ejection": ejected("failed_checks")}, "red"),
    "ejected for a timeout": ({"ejection": ejected("CI_TIMEOUT")}, "red"),
    "ejected for a conflict": ({"ejection": ejected("merge_conflict")}, "conflict"),
    "ejected by hand": ({"ejection": ejected("manual")}, "held"),
    "ejected before this head existed": ({"ejection": ejected("failed_checks", NOW - 99999)}, "ready"),
    "the source of a fix": ({"source": snapshot(number=0, state="merged", threads=((comment(),),))}, "comments"),
}


@pytest.mark.parametrize(("changes", "expected"), ROWS.values(), ids=ROWS)
def test_phase(changes, expected):
    [watch] = judged(snapshot(**changes)).watches
    assert watch.phase == expected
    assert bool(watch.due) == (expected in ("conflict", "red", "changes_requested", "comments"))


@pytest.mark.parametrize("state", ["merged", "closed"])
def test_an_ended_pr_ends_its_watch_even_though_a_merge_also_leaves_the_queue(state):
    chat = judged(snapshot(state=state, mergeable="UNKNOWN", ejection=ejected("merged")))
    assert chat.watches == chat.pending == () and state in said(chat)[0]


def test_a_draft_that_drew_opened_is_still_driven():
    chat = watching(opened_by_drew=True)
    assert judged(snapshot(is_draft=True, checks=(check("failed"),)), chat=chat).watches[0].phase == "red"
    assert judged(snapshot(is_draft=True), chat=chat).watches[0].phase == "held"


def test_unknown_mergeability_keeps_the_phase_and_starts_nothing():
    ready = judged(snapshot())
    after = judged(snapshot(mergeable="UNKNOWN", checks=(check("failed"),)), chat=ready)
    assert (after.watches[0].phase, after.watches[0].due, after.outbox.posts) == ("ready", "", ready.outbox.posts)


def test_blocked_for_a_moment_is_not_announced():
    blocked = judged(snapshot(merge_state="BLOCKED"))
    assert blocked.outbox.posts == ()
    assert "does not say why" in said(judged(snapshot(merge_state="BLOCKED"), chat=blocked, now=NOW + 60))[0]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "ci"),
        ({"comments": (comment("🟢", BOT),)}, "ready"),
        ({"comments": (comment("🟢 but 🟡", BOT),)}, "changes_requested"),
        ({"comments": (comment("🟢", BOT, at=NOW - 99999),)}, "ci"),
        ({"comments": (comment("🟢", BOT, at=NOW - 99999, edited_at=NOW - 70),)}, "ready"),
        ({"comments": (comment("🟢", STRANGER),)}, "ci"),
        ({"reviews": (review("COMMENTED", "🟢", commit="h0", author=BOT),)}, "ci"),
    ],
)
def test_verdict(changes, expected):
    assert judged(snapshot(**changes), WITH_VERDICT).watches[0].phase == expected


def test_the_fingerprint_follows_the_head_the_failures_and_the_text_and_nothing_else():
    def mark(**changes):
        return (
            judged(snapshot(**{"checks": (check("failed"),), "comments": (comment(),), **changes}))
            .watches[0]
            .fingerprint
        )

    rerun = replace(check("failed"), job_id=2, url="https://again")
    assert mark() == mark(checks=(rerun, check("running", "b")), updated_at=NOW - 500, merge_state="BLOCKED")
    edited = replace(comment(), body="Why not?")
    assert len({mark(), mark(head="h2"), mark(checks=(check("failed", "b"),)), mark(comments=(edited,))}) == 4


def run(number, conclusion, workflow="CI", status="COMPLETED"):
    suite = {"app": {"slug": "actions"}, "workflowRun": {"event": "push", "workflow": {"name": workflow}}}
    fields = {"name": "test", "status": status, "conclusion": conclusion, "detailsUrl": None, "checkSuite": suite}
    return {"__typename": "CheckRun", "databaseId": 2**34 + number, **fields}


@pytest.mark.parametrize(
    ("contexts", "states"),
    [
        ([run(2, "SUCCESS"), run(1, "CANCELLED")], ["passed"]),
        ([run(1, "FAILURE"), run(2, None, status="QUEUED")], ["running"]),
        ([run(1, "FAILURE", "Nightly"), run(2, "SUCCESS")], ["failed", "passed"]),
        ([run(1, None, status="IN_PROGRESS"), run(2, "SUCCESS")], ["running", "passed"]),
        ([run(1, "SKIPPED"), run(2, "NEUTRAL", "B")], ["passed", "passed"]),
        (
            [run(1, "STARTUP_FAILURE"), run(2, "TIMED_OUT", "B"), run(3, "STALE", "C")],
            ["failed", "failed", "cancelled"],
        ),
        ([run(1, "ACTION_REQUIRED"), run(2, None, "B", "WAITING")], ["needs_approval"] * 2),
        (
            [
                run(1, "SUCCESS"),
                {"__typename": "StatusContext", "context": "test", "state": "ERROR", "targetUrl": None},
            ],
            ["failed", "passed"],
        ),
    ],
)
def test_only_current_runs_count(contexts, states):
    assert [one.state for one in current_checks(contexts)] == states
