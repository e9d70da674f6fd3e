"""The one place where the host amends a pull request's description before it goes to GitHub."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from drew.github.comments import closing_keywords, requested_by
from drew.model.prs.pr_key import PrKey
from drew.permissions.grant import Grant
from drew.permissions.issues import IssueLinked
from drew.wording.agent import issue_refusals
from worker.gateway.closing import closing_refusal
from worker.gateway.github.actions import Action, SetPrText
from worker.gateway.github.repo_scope import RepoScope
from worker.gateway.github.text_guard import check_images
from worker.gateway.request import Refuse
from worker.github.api import Json
from worker.github.credentials import Credentials
from worker.github.issue_lookup import issue_by_number
from worker.github.pr_lookup import pr_of_node

Bodies = Mapping[SetPrText, str]


@dataclass(frozen=True)
class PrBodies:
    github: Credentials
    grant: Grant
    scope: RepoScope
    web_url: str

    async def amended(self, actions: Sequence[Action]) -> Bodies:
        """The description to send for each action that sets one. The actions have passed the guard."""
        bodies = {}
        for action in actions:
            if isinstance(action, SetPrText):
                number = await self._number(action.target)
                old = "" if action.body is None else await self._body_of(number)
                body = None if action.body is None else await self._with_requesters(action.body, number, old)
                text = f"{action.title}\n\n{body or ''}"
                if refusal := await closing_refusal(self.github, self.grant, text, [number] if number else []):
                    raise Refuse(refusal)
                if body is not None:
                    bodies[action] = await self._with_fixes(body, action.title, number)
                    check_images(bodies[action], self.scope, self.web_url, replaced=old)
        return bodies

    def links(self, bodies: Bodies, pr: int) -> list[IssueLinked]:
        """For a pull request that was opened with these."""
        new = (body for action, body in bodies.items() if action.target is None)
        closed = {key for body in new for key in self._found(closing_keywords.surely_closes, body)}
        return [
            IssueLinked(one.key, pr) for one in self.grant.issues if one.key in closed and one.key.repo == self._repo
        ]

    @property
    def _repo(self) -> str:
        return self.grant.repo.lower()

    def _found(self, find: closing_keywords.Finder, text: str) -> list[PrKey]:
        keys = find(text, self._repo, self.web_url)
        return [PrKey(self._repo, key.number) if self.scope.is_named(key.repo) else key for key in keys]

    async def _number(self, target: int | str | None) -> int:
        """0 for a pull request that is being opened."""
        return (await pr_of_node(self.github, self.grant.repo, target) if isinstance(target, str) else target) or 0

    async def _get(self, path: str) -> Json:
        found: Json = (await self.github.rest(self.grant.repo, "GET", f"/repos/{self.scope.name}{path}")).body
        return found

    async def _body_of(self, pr: int) -> str:
        return str((await self._get(f"/pulls/{pr}"))["body"] or "") if pr else ""

    async def _with_requesters(self, body: str, pr: int, old_body: str) -> str:
        """An edit keeps the line that is there, whichever chat opened the pull request."""
        grant = self.grant
        line = requested_by.line_in(old_body)
        if not line and (not pr or pr in grant.opened_prs):
            name = "" if grant.requester_login else grant.requester_name
            is_private = bool(name) and (await self._get(""))["private"]
            line = requested_by.requested_by(grant.sponsor_logins, name, is_private)
        return requested_by.with_line(body, line) if line else body

    async def _with_fixes(self, body: str, title: str, pr: int) -> str:
        said = (*self._found(closing_keywords.surely_closes, body), *self._found(closing_keywords.is_part_of, body))
        to_fix = [issue for issue in self.grant.issues if issue.role == "fix" and issue.key.repo == self._repo]
        if pr:
            kept = [issue.key.number for issue in to_fix if issue.fixed_by == pr and issue.key not in said]
            return closing_keywords.with_fixes(body, kept)
        free = [issue.key for issue in to_fix if issue.fixed_by not in self.grant.prs and issue.key not in said]
        still_open = [key for key in free if (await issue_by_number(self.github, key)).state == "open"]
        named = [key for key in still_open if key in self._found(closing_keywords.names, f"{title}\n{body}")]
        if any(issue.key in said for issue in to_fix):
            return body
        if len(still_open) > 1 and not named:
            raise Refuse(issue_refusals.which_issue(sorted(key.number for key in still_open)))
        return closing_keywords.with_fixes(body, sorted(key.number for key in named or still_open))
