"""Checks a GitHub request's actions against the turn's grant. It asks GitHub what a node id or a run belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from drew.config.schema import Config
from drew.errors import Unavailable
from drew.model.prs.pr_key import PrKey
from drew.permissions.grant import Grant
from drew.wording.agent import refusals
from worker.gateway.github.actions import (
    Action,
    ClosePr,
    CommentOnPr,
    DescribePr,
    Dispatch,
    InRepository,
    KeepReviewers,
    OnPr,
    OpenIssue,
    OpenPr,
    PostComment,
    Rerun,
    Unblock,
    UseLabels,
)
from worker.gateway.github.issue_guard import IssueGuard
from worker.gateway.github.repo_scope import RepoScope
from worker.gateway.github.text_guard import check_images, check_text
from worker.gateway.request import Refuse
from worker.git.mirror import Mirror
from worker.github.api import Json
from worker.github.credentials import Credentials
from worker.github.pr_lookup import pr_by_number, pr_of_node

_REVIEWERS = """query RequestedReviewers($id: ID!) { node(id: $id) { ... on PullRequest {
  reviewRequests(first: 100) { nodes { requestedReviewer { __typename %s } } }
} } }"""
# A classic token without `read:org` gets no answer at all to the first.
REVIEWER_QUERIES = (
    _REVIEWERS % "... on User { id login } ... on Team { id slug }",
    _REVIEWERS % "... on User { id login }",
)


@dataclass(frozen=True)
class ActionGuard:
    github: Credentials
    grant: Grant
    scope: RepoScope
    mirror: Mirror
    review_workflow: str
    config: Config

    async def check(self, action: Action) -> None:
        grant = self.grant
        if grant.capability == "comment" and not isinstance(action, InRepository | CommentOnPr | PostComment):
            raise Refuse(refusals.COMMENT_ONLY)
        match action:
            case InRepository(node_id):
                await self._number(node_id)
            case OnPr() | CommentOnPr():
                await self._check_target(action)
            case ClosePr(target):
                if await self._number(target) not in set(grant.opened_prs) - set(grant.comment_only_prs):
                    raise Refuse(refusals.not_ours_to_close(grant.opened_prs))
            case OpenPr(head):
                if head == await self.mirror.default_branch():
                    raise Refuse(refusals.pr_from_default_branch(head))
                if refusal := grant.write_set.refusal(head):
                    raise Refuse(refusal)
            case PostComment() | DescribePr() | OpenIssue():
                await self._check_writing(action)
            case UseLabels():
                await self._check_labels(action)
            case KeepReviewers():
                await self._check_reviewers(action)
            case Rerun(path):
                await self._check_rerun(path)
            case Dispatch():
                await self._check_dispatch(action)

    async def unblocked_prs(self, actions: Sequence[Action]) -> list[int]:
        numbers = []
        for action in actions:
            if isinstance(action, Unblock):
                key = PrKey(self.grant.repo.lower(), await self._number(action.target))
                # Some clients send the base with every edit.
                if not action.new_base or action.new_base != (await pr_by_number(self.github, key)).base:
                    numbers.append(key.number)
        return numbers

    async def _number(self, target: int | str) -> int:
        """The pull request's number, or 0 for a node of the repository that belongs to none."""
        if isinstance(target, int):
            return target
        if (number := await pr_of_node(self.github, self.grant.repo, target)) is None:
            raise Refuse(refusals.unknown_node(self.scope.name))
        return number

    @property
    def _issues(self) -> IssueGuard:
        return IssueGuard(self.github, self.grant, self.mirror.repo)

    async def _check_target(self, action: OnPr | CommentOnPr) -> None:
        if (number := await self._number(action.target)) not in self.grant.prs:
            # Only a node that belongs to no pull request can be an issue.
            may_be_issue = isinstance(action, CommentOnPr) and (isinstance(action.target, int) or not number)
            if not (may_be_issue and await self._issues.is_ours(action.target)):
                raise Refuse(refusals.not_our_pr(list(self.grant.prs)))
        elif isinstance(action, OnPr) and number in self.grant.comment_only_prs:
            raise Refuse(refusals.COMMENT_ONLY)

    async def _check_writing(self, action: PostComment | DescribePr | OpenIssue) -> None:
        """A description's images are checked in `PrBodies`, which knows those that it has already."""
        match action:
            case PostComment(text):
                check_text(text, self.mirror.repo, self.config)
                check_images(text, self.scope, self.config.github.web_url)
            case DescribePr(text):
                check_text(text, self.mirror.repo, self.config)
            case OpenIssue(title, body):
                check_text(f"{title}\n\n{body}", self.mirror.repo, self.config)
                check_images(body, self.scope, self.config.github.web_url)
                await self._issues.require_permission()

    async def _check_labels(self, labels: UseLabels) -> None:
        target = labels.target
        if target is not None and (labels.replaces or not await self._issues.is_ours(target)):
            await self.check(OnPr(target))
        await self._issues.check_labels(labels, await self._number(target) if target and labels.replaces else 0)

    def _branches_worked_on(self) -> list[str]:
        return [branch for number, branch in self.grant.prs.items() if number not in self.grant.comment_only_prs]

    async def _get(self, path: str) -> Json:
        found: Json = (await self.github.rest(self.grant.repo, "GET", f"/repos/{self.scope.name}{quote(path)}")).body
        return found

    async def _check_reviewers(self, kept: KeepReviewers) -> None:
        """Refuses a list that leaves out a current reviewer, unless the token cannot see that reviewer."""
        for query in REVIEWER_QUERIES:
            answer = await self.github.graphql(self.grant.repo, query, id=kept.pr_node_id)
            if requests := ((answer.get("data") or {}).get("node") or {}).get("reviewRequests"):
                break
        else:
            raise Unavailable("GitHub does not show the pull request's reviewers.")
        listed = {name.rpartition("/")[2].lower() for name in kept.names}
        for request in filter(None, requests["nodes"]):
            reviewer = request["requestedReviewer"] or {}
            name = reviewer.get("login") or reviewer.get("slug")
            if name and name.lower() not in listed and reviewer.get("id") not in kept.node_ids:
                raise Refuse(refusals.reviewer_removed(name))

    async def _check_rerun(self, path: str) -> None:
        run = await self._get(path)
        if "/jobs/" in path:
            run = await self._get(f"/actions/runs/{run['run_id']}")
        is_from_fork = not self.scope.is_named((run.get("head_repository") or {}).get("full_name", ""))
        # A run on the default branch may be a deployment, even when that branch is some PR's head.
        branches = set(self._branches_worked_on()) - {await self.mirror.default_branch()}
        if is_from_fork or run.get("head_branch") not in branches:
            raise Refuse(refusals.not_our_run(list(self.grant.prs)))

    async def _check_dispatch(self, dispatch: Dispatch) -> None:
        branches = (await self.mirror.default_branch(), *self._branches_worked_on())
        if self.review_workflow and dispatch.ref.removeprefix("refs/heads/") in branches:
            workflow = await self._get(f"/actions/workflows/{dispatch.workflow}")
            if workflow["path"].rpartition("/")[2] == self.review_workflow.rpartition("/")[2]:
                return
        raise Refuse(refusals.not_review_workflow(self.review_workflow))
