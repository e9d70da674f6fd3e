"""A verdict, or an approval, is about one head and one base."""

import pytest
from msgspec.structs import replace

from drew.config.schema import Verdict
from drew.github.snapshot import Author, Check, Comment, Ejection
from drew.model.activity import BackingOff
from drew.model.chat import with_work
from drew.model.prs.watch import Cause, Push
from drew.prs.approval import approve, objection_to_merge
from drew.prs.observe import observe
from tests.drew.factories import CONFIG, NOW, PR, message, said, snapshot, watching

OLD, NEW = "a1" * 20, "b2" * 20
PUSHED = NOW + 100
MERGING = replace(CONFIG, drive=replace(CONFIG.drive, merge="on_approval"))


def by_bot(body, at=PUSHED + 20, comment_id="new", **more):
    return Comment(id=comment_id, author=Author("claude", is_bot=True), body=body, at=at, **more)


def sticky(body, edited_at=0):
    return by_bot(body, NOW - 20, "sticky", edited_at=edited_at)


def job(state, run=2, file="review.yml"):
    return Check(name=file, state=state, url=f"https://x/actions/runs/{run}/job/9", workflow_file=file)


def phases(before, *afters, workflow=""):
    """DREW sees the old head with the comments `before`, pushes, and then sees each of `afters`."""
    config = replace(CONFIG, drive=replace(CONFIG.drive, verdict=Verdict(author="claude", workflow=workflow)))
    required = Check(name="test", state="passed", required=True)
    old = snapshot(head=OLD, comments=before, checks=(required, job("passed", run=1)))
    chat = with_work(observe(watching(), PR, old, True, config, NOW), pushes={"b": Push(NEW, OLD, PUSHED, PUSHED)})
    chat = observe(chat, PR, snapshot(head=NEW, comments=before), True, config, PUSHED + 10)
    seen = []
    for index, (comments, checks) in enumerate(afters):
        pr = snapshot(head=NEW, comments=comments, checks=(required, *checks))
        chat = observe(chat, PR, pr, True, config, PUSHED + 200 + index)
        seen.append(chat.watches[0].phase)
    return seen


@pytest.mark.parametrize(
    ("comments", "phase"),
    [
        ([by_bot("🟢")], "ready"),
        ([by_bot(f"🟢 from {OLD} to {NEW[:7]}")], "ready"),
        ([by_bot(f"🟢 pins checkout@{'c3' * 20}")], "ready"),
        ([by_bot(f"🟢 {OLD[:7].upper()}")], "ci"),
        ([by_bot("🟢 **Reviewed commit:** `c3c3c3c`")], "ci"),
        ([by_bot("🟢 [View job](https://x/actions/runs/1)")], "ci"),
        ([by_bot("🟢", at=PUSHED - 30)], "ci"),
        ([by_bot(f"🔴 {OLD}")], "ci"),
        ([by_bot("🔴"), by_bot(f"🟢 {OLD}", PUSHED + 40, "late")], "changes_requested"),
    ],
)
def test_a_verdict_that_comes_late_for_the_old_head_does_not_count(comments, phase):
    assert phases((), (tuple(comments), ())) == [phase]


def test_a_comment_begun_for_the_old_head_counts_from_its_second_verdict():
    first, second = (sticky("🟢", PUSHED + 20),), (sticky("🟢 again", PUSHED + 90),)
    assert phases((sticky("Reviewing…"),), (first, ()), (first, ()), (second, ())) == ["ci", "ci", "ready"]
    assert phases((sticky("🔴"),), (first, ())) == ["ready"]


@pytest.mark.parametrize(("workflow", "end", "phase"), [("", "passed", "ready"), ("review.yml", "cancelled", "ci")])
def test_a_pass_that_names_nothing_waits_for_the_bots_run_on_this_head(workflow, end, phase):
    late = (by_bot("🟢"),)
    assert phases((), (late, [job("running")]), (late, [job(end)]), workflow=workflow) == ["ci", phase]


def judged(chat, now=NOW, is_current=True, **changes):
    return observe(chat, PR, snapshot(**changes), is_current, MERGING, now)


def approved_offer():
    chat = judged(watching())
    return approve(chat, chat.watches[0], "U2", NOW)


def test_an_approval_does_not_outlive_a_retarget():
    during_turn = judged(approved_offer(), is_current=False, base="release")
    assert objection_to_merge(during_turn.watches[0], MERGING) == "base_changed"
    chat = judged(judged(during_turn, base="release"), base="release")
    _, refused, offered = said(chat)
    assert "base branch has changed" in refused and "ready to merge" in offered
    assert (chat.watches[0].offer.base, chat.watches[0].offer.approved_by) == ("release", "")


def test_an_approval_that_a_push_overtook_is_answered_before_the_next_offer():
    chat = judged(judged(approved_offer(), is_current=False, head="h2"), NOW + 100, head="h2")
    assert "new commits" in said(chat)[-2] and not chat.watches[0].offer.approved_by


def test_an_approval_that_waited_through_a_long_outage_expires():
    chat = judged(approved_offer(), NOW + 3 * 86400)
    assert "more than 24 hours" in said(chat)[-1] and chat.watches[0].offer is None


def test_an_ejection_does_not_outlive_a_retarget():
    ejection = Ejection(id="E", reason="merge_conflict", enqueued_at=NOW - 99)
    chat = judged(watching(), ejection=ejection)
    assert chat.watches[0].phase == "conflict"
    assert judged(chat, ejection=ejection, base="release").watches[0].phase == "ready"


@pytest.mark.parametrize(("changes", "retried"), [({}, 1), ({"head": "h2"}, 0), ({"in_queue": True}, 0)])
def test_an_event_that_waits_out_an_outage_is_dropped_when_a_person_takes_over(changes, retried):
    event = message(cause=Cause("event", PR.number, repo=PR.repo))
    chat = replace(judged(watching()), activity=BackingOff(messages=(event,), since=NOW, retry_at=NOW + 60))
    assert len(judged(chat, **changes).pending) == retried
