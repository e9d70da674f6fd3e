"""The triggers that look at GitHub. The tick reads each one's source, and a webhook only makes that happen sooner."""

import asyncio
import contextlib
import math

from drew.config.schema import Config, Trigger
from drew.errors import DrewError, Unavailable
from drew.github.checks.branch_results import BranchResults
from drew.github.webhook import TriggerHint
from drew.model.routines.trigger import NewPr, PrCursor
from drew.triggers import events, new_prs, red_branch
from drew.triggers.marks import cursor_of
from drew.wording.routines import triggers as wording
from engine.ports.clock import Clock
from engine.ports.github_activity import GitHubActivity
from engine.ports.github_requests import GitHubRequests
from engine.runtime.health import Health
from engine.runtime.lanes import Lanes, drop_step
from engine.runtime.webhook_allowance import WebhookAllowance
from engine.store.ledger import Ledger

# If GitHub answers this soon after the start, all that it shows is older than the trigger.
_PROMPT_S = 5
# For each trigger.
_MOST_WEBHOOK_READS = 30


class TriggerPoller:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        activity: GitHubActivity,
        requests: GitHubRequests,
        health: Health,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._activity = activity
        self._requests = requests
        self._health = health
        self._clock = clock
        self._started_at = clock()
        self._triggers = {trigger.name: trigger for trigger in config.triggers if trigger.on != "slack_message"}
        self._locks = {name: asyncio.Lock() for name in self._triggers}
        self._hinted: set[str] = set()
        self._allowances = {name: WebhookAllowance(_MOST_WEBHOOK_READS) for name in self._triggers}
        self.lanes = Lanes("trigger webhook", ledger, lambda: sorted(self._hinted), self._follow_hint, drop_step)

    async def begin(self) -> None:
        """Before the engine says that it has started. Trouble is left for the tick to report."""

        async def begin_one(trigger: Trigger) -> None:
            with contextlib.suppress(DrewError, Unavailable):
                await self._begin(trigger)

        await asyncio.gather(*map(begin_one, self._triggers.values()))

    async def tick(self) -> None:
        results = await asyncio.gather(*map(self._look, self._triggers.values()), return_exceptions=True)
        if failure := next((result for result in results if result), None):
            raise failure

    def hint(self, hint: TriggerHint) -> None:
        for name, trigger in self._triggers.items():
            is_meant = (trigger.repo.lower(), trigger.on) == (hint.repo, hint.on)
            if is_meant and name not in self._hinted and self._allowances[name].take(self._clock()):
                self._hinted.add(name)
                self.lanes.wake()

    async def _follow_hint(self, name: str) -> None:
        self._hinted.discard(name)
        await self._look(self._triggers[name])

    async def _look(self, trigger: Trigger) -> None:
        subject = f"trigger {trigger.name}"
        async with self._locks[trigger.name]:
            try:
                await self._begin(trigger)
                gap = await (self._look_at_prs if trigger.on == "pr_opened" else self._look_at_branch)(trigger)
            except (DrewError, Unavailable) as trouble:
                self._health.report(subject, False, f"Cannot read {trigger.repo}. {trouble}")
            else:
                self._health.report(
                    subject, True, gap or f"looking for {wording.describe(trigger.on)} in {trigger.repo}"
                )

    async def _begin(self, trigger: Trigger) -> None:
        """A new trigger begins when the engine did, however late GitHub first answers."""
        if cursor_of(self._ledger.state, trigger):
            return
        repo = trigger.repo.lower()
        now = await self._requests.now(repo)
        late_s = self._clock() - self._started_at
        began_at, is_prompt = math.floor(now - late_s), late_s < _PROMPT_S
        if trigger.on == "pr_opened":
            old = [pr for pr in await self._activity.open_prs(repo) if is_prompt or pr.created_at < began_at]
            self._ledger.apply(events.PrTriggerBegan(trigger, old, began_at))
        else:
            before = await self._activity.default_branch(repo) if is_prompt else BranchResults(branch="")
            self._ledger.apply(events.BranchTriggerBegan(trigger, before, began_at))

    async def _look_at_prs(self, trigger: Trigger) -> str:
        repo, cursor = trigger.repo.lower(), cursor_of(self._ledger.state, trigger)
        assert isinstance(cursor, PrCursor)
        changed = await self._activity.changed_prs(repo, cursor.read_up_to - new_prs.OVERLAP_S)
        self._ledger.apply(events.PrsListed(trigger, changed))
        while pr := new_prs.next_pr(self._ledger.state, trigger, self._clock()):
            login, may_write = await self._activity.own_login(repo), await self._may_write(repo, pr)
            self._ledger.apply(events.NewPrScreened(trigger, pr, login, may_write))
        return ""

    async def _may_write(self, repo: str, pr: NewPr) -> bool:
        """If GitHub refuses to say, the author counts as an outsider."""
        with contextlib.suppress(DrewError):
            return bool(pr.author and not pr.by_bot and await self._requests.writers_among(repo, [pr.author]))
        return False

    async def _look_at_branch(self, trigger: Trigger) -> str:
        """Returns what DREW cannot see there."""
        repo = trigger.repo.lower()
        read = await self._activity.default_branch(repo)
        self._ledger.apply(events.BranchRead(trigger, read))
        while failures := red_branch.next_failures(self._ledger.state, trigger, self._clock()):
            logs = await self._activity.log_tails(repo, red_branch.jobs_with_logs(failures))
            self._ledger.apply(events.FailureLogsRead(trigger, failures, logs))
        return wording.unread_checks(trigger.repo, read.refused) if read.refused else ""
