import pytest

from drew.github.checks import branch_results as shapes
from drew.github.checks.branch_results import BranchResults
from drew.github.webhook import TriggerHint, trigger_hint_from
from drew.triggers.events import BranchRead, BranchTriggerBegan, FailureLogsRead
from drew.triggers.red_branch import next_failures
from tests.drew.factories import NOW, after
from tests.drew.triggers.factories import config_with, started
from tests.standins.github.shapes import iso

OK, BAD, CUT = "success", "failure", "cancelled"


def run(number, conclusion, jobs=None, attempt=1, event="push", at=NOW + 5):
    """Each is on a commit of its own."""
    listed = {"id": number, "run_attempt": attempt, "workflow_id": 7, "event": event, "conclusion": conclusion}
    listed |= {"name": "CI", "path": "ci.yml", "head_sha": f"c{number}", "html_url": "https://run"}
    jobs = {"test": conclusion} if jobs is None else jobs
    listed["jobs"] = [{"id": 1, "name": name, "conclusion": ended} for name, ended in jobs.items()]
    return listed | {"created_at": iso(at), "updated_at": iso(at + number)}


def results_of(runs):
    jobs = {(one["id"], one["run_attempt"]): one["jobs"] for one in runs}
    deciding = shapes.deciding_runs(shapes.run_results(runs))
    return [one for run in deciding for one in ([run] if run.passed else shapes.job_results(run, jobs[run.order]))]


class Branch:
    def __init__(self, before=(), **keys):
        self.config = config_with({"on": "default_branch_red", **keys})
        (self.trigger,) = self.config.triggers
        began = BranchTriggerBegan(self.trigger, BranchResults(branch="main", results=tuple(results_of(before))), NOW)
        self.state = after(started(self.config), began, config=self.config)

    def shows(self, results, branch="main", now=NOW):
        """The checks of each run that this starts."""
        known = len(self.state.routines.runs)
        for _ in range(2):
            read = BranchRead(self.trigger, BranchResults(branch=branch, results=tuple(results)))
            self.state = after(self.state, read, config=self.config, now=now)
            while failures := next_failures(self.state, self.trigger, now):
                logs = FailureLogsRead(self.trigger, failures, "")
                self.state = after(self.state, logs, config=self.config, now=now)
        return [", ".join(run.heading.checks).replace("CI / ", "") for run in self.state.routines.runs[known:]]


@pytest.mark.parametrize(
    "story",
    [
        # A further commit, a re-run, green, and red again.
        [
            (run(1, BAD), "test"),
            (run(2, BAD), ""),
            (run(2, BAD, attempt=2), ""),
            (run(3, OK), ""),
            (run(4, BAD), "test"),
        ],
        # A re-run passes, and one more fails.
        [
            (run(1, BAD), "test"),
            (run(1, None, attempt=2), ""),
            (run(1, OK, attempt=2), ""),
            (run(1, BAD, attempt=3), "test"),
        ],
        # Another check fails, and the first one passes and fails again while that stays red.
        [
            (run(1, BAD, {"a": BAD, "b": OK}), "a"),
            (run(2, BAD, {"a": BAD, "b": BAD}), "b"),
            (run(3, BAD, {"a": OK, "b": BAD}), ""),
            (run(4, BAD, {"a": BAD, "b": BAD}), "a"),
        ],
        # A cancelled run is neither red nor green, though its gate job fails. Nor is a skipped job green.
        [
            (run(1, CUT, {"gate": BAD}), ""),
            (run(2, BAD), "test"),
            (run(3, CUT), ""),
            (run(4, BAD, {"build": BAD, "test": "skipped"}), "build"),
            (run(5, BAD), ""),
        ],
        # An older commit fails after a newer one has passed.
        [(run(2, OK), ""), (run(1, BAD), "")],
        # Under fail-fast, another leg fails first each time.
        [
            (run(1, BAD, {"t (3.11)": BAD, "t (3.12)": CUT, "t (3.13)": OK}), "t (3.11)"),
            (run(2, BAD, {"t (3.11)": CUT, "t (3.12)": BAD}), ""),
            (run(3, BAD, {"t (3.11)": OK, "t (3.12)": CUT, "lint": BAD}), "lint"),
            (run(4, BAD, {"t (3.11)": BAD, "t (3.12)": OK}), ""),
        ],
        # The nightly run is a check of its own, which a push that passes does not clear.
        [(run(1, BAD, event="schedule"), "test (scheduled)"), (run(2, OK), ""), (run(3, BAD, event="schedule"), "")],
        [(run(1, "startup_failure", {}), "ci.yml"), (run(2, "action_required", {}), "")],
        [(run(1, "timed_out"), "test")],
    ],
)
def test_a_check_gets_one_run_each_time_that_it_turns_red(story):
    branch, listed = Branch(), {}
    for one, expected in story:
        listed[one["id"]] = one
        assert branch.shows(results_of(listed.values())) == ([expected] if expected else []), one


def test_a_list_that_goes_back_and_a_new_name_for_the_branch_start_nothing():
    branch = Branch()
    assert branch.shows(results_of([run(1, BAD)])) == ["test"]
    assert branch.shows([], branch="trunk") == branch.shows(results_of([run(2, BAD)]), branch="trunk") == []
    assert branch.shows(results_of([run(3, OK)])) == branch.shows(results_of([run(2, BAD)])) == []


def test_what_was_red_before_the_trigger_starts_nothing_until_it_has_passed():
    branch = Branch(before=[run(1, BAD)])
    assert branch.shows(results_of([run(2, BAD), run(3, BAD, event="schedule", at=NOW - 99)])) == []
    assert branch.shows(results_of([run(2, BAD), run(4, OK), run(5, BAD)])) == ["test"]


def test_a_ledger_from_a_backup_comes_to_the_same_run():
    first, restored = Branch(), Branch()
    first.shows(results_of([run(1, BAD)]))
    restored.shows(results_of([run(1, BAD, attempt=2), run(2, BAD)]))
    assert [one.id for one in restored.state.routines.runs] == [one.id for one in first.state.routines.runs]


def test_a_failure_beyond_the_limit_waits_and_is_dropped_if_it_passes_first():
    branch, runs = Branch(max_per_hour=1), [run(1, BAD, {"a": BAD}), run(2, BAD, {"a": BAD, "b": BAD})]
    assert branch.shows(results_of([*runs, run(3, BAD, {"c": BAD})])) == ["a"]
    assert branch.shows(results_of([run(4, BAD, {"b": OK, "c": BAD})]), now=NOW + 3601) == ["c"]
    assert len(branch.state.routines.notices) == 1


def test_statuses_count_unless_they_tell_of_a_cancelled_build():
    def statuses(at, state, description=None):
        status = {"context": "ci/build", "state": state, "description": description, "created_at": iso(NOW + at)}
        return shapes.status_results({"sha": f"c{at}", "statuses": [status | {"target_url": "javascript:x"}]}).results

    story = [("error", "Your tests were canceled"), ("pending",), ("failure",), ("error",), ("success",), ("error",)]
    branch = Branch()
    assert [bool(branch.shows(statuses(at, *one))) for at, one in enumerate(story)] == [0, 0, 1, 0, 0, 1]
    assert branch.state.routines.runs[0].heading.checks == {"ci/build": ""}


@pytest.mark.parametrize(
    ("event", "payload", "hurries"),
    [
        ("workflow_run", {"action": "completed", "workflow_run": {"head_branch": "trunk"}}, True),
        ("workflow_run", {"action": "completed", "workflow_run": {"head_branch": "alice/tax"}}, False),
        ("check_suite", {"action": "completed", "check_suite": {"head_branch": None}}, False),
        (
            "check_run",
            {"action": "completed", "check_run": {"conclusion": BAD, "check_suite": {"head_branch": "trunk"}}},
            True,
        ),
        ("status", {"state": "error", "branches": [{"name": "trunk"}]}, True),
        ("status", {"state": "pending", "branches": [{"name": "trunk"}]}, False),
    ],
)
def test_only_a_webhook_about_the_default_branch_hurries_the_reading(event, payload, hurries):
    hint = trigger_hint_from(event, payload | {"repository": {"full_name": "Acme/shop", "default_branch": "trunk"}}, {})
    assert hint == (TriggerHint("acme/shop", "default_branch_red") if hurries else None)
