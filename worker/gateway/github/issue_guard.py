"""Checks what a request would do to issues and labels, and records the issues that a turn opens."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from drew.config.schema import Repo
from drew.errors import DrewError, Unavailable
from drew.model.prs.pr_key import PrKey
from drew.permissions.grant import Grant
from drew.permissions.issues import MOST_NEW_ISSUES_A_TURN, IssueOpened, IssueOpening, is_reserved, may_set_label
from drew.wording.agent import issue_refusals, refusals
from worker.gateway.github.actions import Action, OpenIssue, UseLabels
from worker.gateway.request import GatewayRequest, Refuse
from worker.github.credentials import Credentials
from worker.github.issue_lookup import issue_of_node, label_of_node, labels_on, newest_issues


@dataclass(frozen=True)
class IssueGuard:
    github: Credentials
    grant: Grant
    repo: Repo

    async def is_ours(self, target: int | str) -> bool:
        """False for anything but an issue. Refuses an issue that is not the chat's, if its node shows it to be one."""
        if self.grant.capability != "write":
            return False
        ours = [issue.key.number for issue in self.grant.issues if issue.key.repo == self.grant.repo.lower()]
        number = target if isinstance(target, int) else await issue_of_node(self.github, self.grant.repo, target)
        if number in ours:
            await self.require_permission()
        elif number and isinstance(target, str):
            raise Refuse(issue_refusals.not_ours(ours))
        return number in ours

    async def require_permission(self) -> None:
        if not self.github.is_app:
            return
        if (await self.github.installation(self.grant.repo))["permissions"].get("issues") != "write":
            # Once the permission is granted, only a new token has it.
            self.github.forget(self.grant.repo, "write")
            raise Refuse(issue_refusals.NEEDS_PERMISSION)

    async def check_labels(self, labels: UseLabels, replaced_on: int = 0) -> None:
        names = set(labels.names)
        for node_id in labels.node_ids:
            if not (name := await label_of_node(self.github, self.grant.repo, node_id)):
                raise Refuse(refusals.unknown_node(self.grant.repo))
            names.add(name)
        if replaced_on:
            names ^= set(await labels_on(self.github, PrKey(self.grant.repo.lower(), replaced_on)))
        if refused := sorted(name for name in names if not may_set_label(name, self.repo.labels)):
            listed = [name for name in self.repo.labels if not is_reserved(name)]
            raise Refuse(issue_refusals.label_not_listed(refused[0], listed))


@contextlib.asynccontextmanager
async def opening_issues(
    request: GatewayRequest, github: Credentials, repo: str, actions: Sequence[Action]
) -> AsyncIterator[None]:
    """Holds the turn to its limit. Then it asks GitHub for the new issues, because the answer may be lost."""
    titles = [" ".join(action.title.split()) for action in actions if isinstance(action, OpenIssue)]
    if not titles:
        yield
        return
    newest = max((issue["number"] for issue in await newest_issues(github, repo)), default=0)
    for _ in titles:
        await request.record(IssueOpening(attempt := secrets.token_hex(8)))
        if attempt not in (await request.fresh_grant()).issue_openings:
            raise Refuse(issue_refusals.too_many(MOST_NEW_ISSUES_A_TURN))
    try:
        yield
    finally:
        with contextlib.suppress(DrewError, Unavailable):
            for issue in await newest_issues(github, repo):
                if issue["number"] > newest and issue["viewerDidAuthor"] and " ".join(issue["title"].split()) in titles:
                    await request.record(IssueOpened(PrKey(repo.lower(), issue["number"])))
