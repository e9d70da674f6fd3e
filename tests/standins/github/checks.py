"""CI as GitHub records it. Every check run is the only job of a workflow run of its own."""

from collections import namedtuple

Workflow = namedtuple("Workflow", "database_id name file")
Status = namedtuple("Status", "name state created_at url")

PASSING = {"SUCCESS", "NEUTRAL", "SKIPPED"}
FAILING = {"FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "CANCELLED", "ACTION_REQUIRED"}


class WorkflowRun:
    def __init__(self, pr, oid, workflow="ci.yml", event="pull_request", branch=None):
        self.pr = pr
        self.repo = pr.repo
        self.oid = oid
        self.workflow = self.repo.workflows[workflow]
        self.event = event
        self.branch = branch or pr.head
        self.job = None
        self.created_at = pr.github.now()
        self.database_id = self.run_id = pr.github.next_id()
        self.url = f"{self.repo.url}/actions/runs/{self.database_id}"
        self.repo.runs.append(self)

    @property
    def status(self):
        return self.job.status if self.job else "COMPLETED"

    @property
    def conclusion(self):
        return self.job.conclusion if self.job else "ACTION_REQUIRED"


class CheckRun:
    def __init__(self, run, name, conclusion, status, log):
        self.run = run
        self.repo = run.repo
        self.name = name
        self.log = log
        self.status = (status or "IN_PROGRESS").upper()
        # gh tells a run from the one that it replaces only by their start times.
        earlier = [check.run.created_at for check in self.repo.checks[run.oid] if check.name == name]
        run.created_at = self.repo.github.now(after=max(earlier, default=0))
        self.started_at = run.created_at if self.status == "IN_PROGRESS" else None
        self.conclusion = self.completed_at = None
        self.database_id, self.node_id = self.repo.github.register("CR", self)
        self.job_id, self.run_id = self.database_id, run.database_id
        self.url = f"{run.url}/job/{self.job_id}"
        run.job = self
        self.repo.checks[run.oid].append(self)
        if conclusion:
            self.finish(conclusion)

    def finish(self, conclusion, log=""):
        self.status, self.conclusion = "COMPLETED", conclusion.upper()
        self.completed_at = max(self.repo.github.now(), self.run.created_at)
        self.started_at = self.started_at or self.completed_at
        self.log = log or self.log

    @property
    def state(self):
        return self.conclusion or self.status


def listed(repo, oid):
    return [*repo.checks[oid], *repo.statuses[oid].values()]


def current(repo, oid):
    newest = {(check.run.workflow, check.run.event, check.name): check for check in repo.checks[oid]}
    return [*newest.values(), *repo.statuses[oid].values()]


def overall_state(contexts):
    states = {context.state for context in contexts}
    return "FAILURE" if states & FAILING else "SUCCESS" if states <= PASSING else "PENDING"
