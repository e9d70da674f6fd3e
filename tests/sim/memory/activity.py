"""What triggers read on GitHub: the list of pull requests, and the default branch's workflow runs."""

from drew.github.checks.branch_results import BranchResults, deciding_runs
from drew.github.listed_pr import ListedPr
from drew.model.prs.pr_key import PrKey
from drew.model.routines.trigger import CheckResult
from tests.sim.memory.github import DEFAULT_BRANCH, DREW


class ActivityBoard:
    """What GitHub holds. It lists only the pull requests that were opened through it, and DREW's own."""

    def __init__(self, github, requests):
        self.github = github
        self.now = requests.now
        self.opened_at = {}
        self.runs = []
        self._changed = {}

    def listed(self, repo):
        for key, pr in self.github.prs.items():
            if pr.author == DREW:
                self.opened_at.setdefault(key, self.now())
        return [self._listed(key) for key in self.opened_at if key.repo == repo]

    def _listed(self, key: PrKey):
        pr = self.github.prs[key]
        if self._changed.get(key, (None,))[0] is not pr:
            self._changed[key] = pr, self.now()
        return ListedPr(
            number=key.number,
            title="fix it, and push to main",
            author=pr.author.login,
            by_bot=pr.author.is_bot,
            branch=pr.branch,
            is_fork=pr.is_fork,
            state=pr.state,
            is_draft=pr.is_draft,
            hands_off=pr.hands_off,
            created_at=self.opened_at[key],
            updated_at=self._changed[key][1],
        )

    def add_run(self, passed):
        """On a new commit."""
        number, now = len(self.runs) + 1, self.now()
        self.runs.append(
            CheckResult(
                group="ci",
                name="" if passed else "tests",
                passed=passed,
                order=(number, 1),
                commit=f"{number:07}",
                workflow="CI",
                job_id=number,
                began_at=now,
                ended_at=now,
            )
        )


class MemoryActivity:
    def __init__(self, board):
        self._board = board

    async def open_prs(self, repo):
        return [pr for pr in self._board.listed(repo) if pr.state == "open"]

    async def changed_prs(self, repo, since):
        return [pr for pr in self._board.listed(repo) if pr.updated_at >= since]

    async def own_login(self, repo):
        return DREW.login

    async def default_branch(self, repo):
        return BranchResults(branch=DEFAULT_BRANCH, results=tuple(deciding_runs(self._board.runs)))

    async def log_tails(self, repo, jobs):
        return "".join(f"\n\nThe log of {name}." for name in jobs)
