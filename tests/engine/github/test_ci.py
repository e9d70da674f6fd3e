"""Runs, attempts and jobs as real CI leaves them on a commit."""

import pytest

from engine.github.snapshots.poller import Poller

pytestmark = pytest.mark.slow

REVIEW = "claude-code-review.yml"


async def test_a_dead_run_is_never_red(case):
    """wechuli/allcheckspassed#104, PocketShell-io/pocketshell#2187"""
    pr = case("a cancelled run's unexpanded matrix", "ready")
    pr.run().check("test (${{ matrix.python }})", "CANCELLED")
    pr.run().check("test (3.11)", "SUCCESS")

    pr = case("a gate that fails because its run was cancelled", "ci")
    old = pr.run()
    old.check("unit", "CANCELLED")
    old.check("gate", "FAILURE")
    pr.run().check("unit")

    pr = case("a failure in a stage that the new run has not reached", "ci")
    old, new = pr.run(), pr.run()
    old.check("build", "SUCCESS")
    old.check("test", "FAILURE")
    new.check("build")

    pr = case("a failure whose replacement has no jobs yet", "ci")
    pr.check("test", "FAILURE")
    pr.run()

    pr = case("the push run that the pull_request run cancelled", "ready")
    pr.run(event="push").check("test", "CANCELLED")
    pr.check("test", "SUCCESS")

    queued = case("a second attempt that is queued", "ci").check("test", "FAILURE").run
    queued.rerun()
    passed = case("a second attempt that passed", "ready").check("test", "FAILURE").run
    passed.rerun()
    passed.check("test", "SUCCESS")

    pr = case("another App's orphaned first try", "ready")
    pr.app_check("scan")
    pr.app_check("scan", "SUCCESS")
    case("a manual run that could not start", "ready").run(event="workflow_dispatch", state="STARTUP_FAILURE")
    case("a run for a bot's review that nobody approves", "ready").run(
        event="pull_request_review", state="ACTION_REQUIRED"
    )
    assert await case.mistakes() == {}


async def test_nothing_is_ready_early(shop, case):
    """jsboige/CoursIA#11869, DataDog/dd-trace-js#7388, Digital-Process-Tools/claude-supertool#1658"""
    run = case("two jobs of one run with one name", "red").run()
    run.check("test", "FAILURE")
    run.check("test", "SUCCESS")

    workflows = shop.github.repo_state().workflows
    workflows["twin.yml"] = workflows["ci.yml"]._replace(database_id=7, file="twin.yml")
    pr = case("two workflows with one name", "red")
    pr.check("test", "FAILURE")
    pr.check("test", "SUCCESS", workflow="twin.yml")

    pr = case("code scanning's parallel runs", "red")
    pr.run(event="dynamic").check("Analyze (actions)", "FAILURE")
    pr.run(event="dynamic").check("Analyze (python)", "SUCCESS")

    pr = case("a run with no jobs yet", "ci")
    pr.check("lint", "SUCCESS", workflow=REVIEW)
    pr.run()

    between_stages = case("a run between two stages", "ci").check("build", "SUCCESS").run
    between_stages.has_jobs_to_come = True
    case("an invalid workflow file", "red").run(state="FAILURE")
    case("a run that was cancelled before it had a job", "red").run(state="CANCELLED")
    assert await case.mistakes() == {}


async def test_only_what_can_block_holds_a_pr_with_required_checks(shop, case):
    shop.github.rules.required_checks = ["test"]

    def passing(name, phase):
        pr = case(name, phase)
        pr.check("test", "SUCCESS")
        return pr

    passing("an optional status that waits for a person", "ready").status("deploy/hold", "PENDING")
    passing("an optional deployment that waits for approval", "ready").check("deploy", status="WAITING")
    passing("an optional run that never gets a runner", "ready").run(REVIEW)
    shop.now += 1000
    passing("a run that has just begun", "ci").run(REVIEW)
    case("the required workflow could not start", "red").run(state="STARTUP_FAILURE")
    assert await case.mistakes() == {}


async def test_a_required_job_that_needs_a_slow_one_is_not_overdue(shop):
    shop.github.rules.required_checks = ["gate"]
    pr = shop.open_pr()
    pr.check("slow")
    [watch] = await shop.watches(pr)
    assert watch.phase == "ci" and watch.checks_running


async def test_the_red_turn_waits_for_the_end_of_its_run_and_for_its_log(shop):
    """dimileeh/agent-workspace-fabric#711"""
    pr = shop.open_pr()
    run = pr.run()
    failed, slow = run.check("shard 1", "FAILURE"), run.check("shard 2")
    failed.has_log = False

    async def judged(after_s):
        [watch] = await shop.watches(pr, after_s=after_s)
        return watch.phase, watch.due

    assert await judged(30) == ("red", "")
    slow.finish("SUCCESS")
    assert await judged(30) == ("red", "")
    failed.has_log = True
    assert await judged(30) == ("red", "event")
    failed.has_log = False
    assert await judged(600) == ("red", "event")


async def test_the_end_of_a_run_with_no_jobs_is_seen_though_no_probe_shows_it(shop):
    pr, poller = shop.open_pr(), Poller(shop.reader, shop.clock)
    run = pr.run()
    await poller.read({pr.number: 0})
    run.jobless_state = "SKIPPED"
    shop.now += 30
    assert await poller.changed([pr.number]) == {pr.number}
    await poller.read({pr.number: 0})
    assert poller.snapshot(pr.number).checks == () and await poller.changed([pr.number]) == set()
