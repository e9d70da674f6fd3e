"""Requests on GitHub, through its REST API. Every read that can be is conditional."""

import contextlib
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable
from drew.github.comments.requests import Candidate, Changed, History, Subject
from drew.github.values import Json, dig, seconds
from drew.model.front_ends.github import GitHubRequest, RequestSource, source_of
from drew.model.front_ends.origin import GitHubPlace
from engine.github import request_shapes as shapes
from engine.github.conditional import ConditionalReads
from engine.ports.clock import Clock
from engine.ports.github_requests import Listed, Reaction
from worker.github.api import GitHubRefused
from worker.github.credentials import Credentials

Item = TypeVar("Item")

_PAGE = 100
_PAGES_A_TICK = 10
_MOST_PAGES = 30
_MOST_ASKED_SINGLY = 3
_REFUSAL_HOLDS_S = 600
_GONE = (404, 410)
_COMMENT_LISTS = {"comment": "/issues/comments", "review_comment": "/pulls/comments"}


class WebRequests:
    def __init__(self, config: Config, credentials: Credentials, redact: Callable[[str], str], clock: Clock) -> None:
        self._web_url = config.github.web_url
        self._credentials = credentials
        self._redact = redact
        self._clock = clock
        self._reads = ConditionalReads(credentials)
        self._knows_time = False
        self._issues_refused_at: dict[str, float] = {}

    async def now(self, repo: str) -> float:
        # Every answer has the time in it, so only the first call has to ask for one.
        if not self._knows_time:
            await self.is_public(repo)
            self._knows_time = True
        return self._credentials.api.now()

    async def comments(self, repo: str, source: RequestSource, since: float) -> Listed[Candidate]:
        path = f"{_COMMENT_LISTS[source]}?sort=updated&direction=asc"
        return await self._since(
            repo, path, since, lambda comment: shapes.command_in(repo, source, comment, plain_too=True)
        )

    async def changed(self, repo: str, since: float) -> Listed[Changed]:
        refused_at = self._issues_refused_at.get(repo)
        if refused_at is None or abs(self._clock() - refused_at) > _REFUSAL_HOLDS_S:
            try:
                return await self._since(
                    repo, "/issues?state=all&sort=updated&direction=asc", since, shapes.changed_from
                )
            except GitHubRefused as refusal:
                if refusal.status not in (403, 410):
                    raise
                self._issues_refused_at[repo] = self._clock()
        path = f"/pulls?state=all&sort=updated&direction=desc&per_page={_PAGE}"
        pulls = await self._reads.get(repo, path, lambda page: [shapes.changed_from(one) for one in page])
        recent = sorted((one for one in pulls if one.updated_at >= since), key=lambda one: one.updated_at)
        return Listed(recent, recent[-1].updated_at if recent else 0, lacks_issues=True)

    async def reviews(self, place: GitHubPlace, since: float) -> list[Candidate]:
        def review(item: Json) -> tuple[int, float, Candidate | None]:
            return item["id"], seconds(item.get("submitted_at")), shapes.command_in(place.repo, "review", item)

        def comment(item: Json) -> tuple[int | None, Candidate | None]:
            return item.get("pull_request_review_id"), shapes.command_in(place.repo, "review_comment", item)

        reviews = await self._all(place.repo, f"/pulls/{place.number}/reviews?", review)
        recent = {review_id: command for review_id, submitted_at, command in reviews if submitted_at >= since}
        # A review's comments keep the time of their drafts, which the repository's list may have passed long ago.
        comments = await self._all(place.repo, f"/pulls/{place.number}/comments?", comment) if recent else []
        return [one for one in (*recent.values(), *(one for review_id, one in comments if review_id in recent)) if one]

    async def labellings(self, place: GitHubPlace) -> list[Candidate]:
        events = await self._events(place)
        latest = [one for one in events if one["event"] == "labeled" and shapes.is_drews_label(one.get("label"))][-1:]
        return [found for event in latest if (found := shapes.labelling_in(place, self._web_url, event))]

    async def history(self, candidate: Candidate) -> History | None:
        request = candidate.request
        answer = await self._credentials.graphql(request.place.repo, shapes.HISTORY, id=candidate.node_id)
        if node := dig(answer, "data", "node"):
            return shapes.history_from({**node, "body": self._redact(node["body"])})
        # GraphQL can trail REST by a moment, so its "not found" proves nothing.
        if await self.is_deleted(request.place.repo, request.id):
            return None
        raise Unavailable(f"GitHub does not show the history of {request.link}.")

    async def writers_among(self, repo: str, logins: Collection[str]) -> set[str]:
        asked = {login.lower() for login in logins}
        if len(asked) > _MOST_ASKED_SINGLY:
            with contextlib.suppress(GitHubRefused):
                asked &= set(await self._all(repo, "/collaborators?permission=push&", lambda one: one["login"].lower()))
        return {login for login in sorted(asked) if await self._may_write(repo, login)}

    async def subject(self, place: GitHubPlace) -> Subject | None:
        item = await self._issue_or_pr(place)
        if item is None:
            return None
        link, title, body = item["html_url"], self._redact(item["title"]), self._redact(item.get("body") or "")
        if shapes.changed_from(item).is_pr:
            return Subject(is_pr=True, link=link, title=title)
        answer = await self._credentials.graphql(place.repo, shapes.ISSUE_EDITED, id=item["node_id"])
        # With no answer, any change to the issue may have been an edit.
        edited = (dig(answer, "data", "node") or {}).get("lastEditedAt", item["updated_at"])
        latest = {event["event"]: seconds(event["created_at"]) for event in await self._events(place)}
        return Subject(
            is_pr=False,
            link=link,
            title=title,
            body=body,
            edited_at=max(seconds(edited), latest.get("renamed", 0)),
            transferred_at=latest.get("transferred", 0),
        )

    async def is_public(self, repo: str) -> bool:
        return await self._reads.get(repo, "", lambda found: not found["private"])

    async def is_deleted(self, repo: str, request_id: str) -> bool:
        source, source_id = source_of(request_id)
        try:
            # A submitted review cannot be deleted, and neither can a labelling.
            if source in _COMMENT_LISTS:
                await self._reads.get(repo, f"{_COMMENT_LISTS[source]}/{source_id}", bool)
        except GitHubRefused as refusal:
            if refusal.status not in _GONE:
                raise
            await self._require_visible(repo)
            return True
        return False

    async def react(self, request: GitHubRequest, content: Reaction) -> None:
        repo, source = request.place.repo, request.source
        # REST has no reactions for a review, so its pull request gets one, as a labelled issue does.
        target = f"/issues/{request.place.number}"
        if source in _COMMENT_LISTS:
            target = f"{_COMMENT_LISTS[source]}/{request.source_id}"
        await self._credentials.rest(repo, "POST", f"/repos/{repo}{target}/reactions", {"content": content}, "write")

    async def _may_write(self, repo: str, login: str) -> bool:
        path = f"/collaborators/{quote(login, safe='')}/permission"
        try:
            return await self._reads.get(repo, path, lambda found: found["permission"] in ("admin", "write"))
        except GitHubRefused as refusal:
            if refusal.status != 404:
                raise
            await self._require_visible(repo)
            return False

    async def _require_visible(self, repo: str) -> None:
        """In a repository that DREW cannot see, everything answers 404, which then proves nothing."""
        await self.is_public(repo)

    async def _issue_or_pr(self, place: GitHubPlace) -> Json | None:
        repo = place.repo
        # Without the Issues permission, a pull request can be read only as one.
        for kind in ("issues", "pulls"):
            try:
                item: Json = (await self._credentials.rest(repo, "GET", f"/repos/{repo}/{kind}/{place.number}")).body
            except GitHubRefused as refusal:
                if (kind, refusal.status) == ("issues", 403):
                    continue
                if kind == "pulls" or refusal.status not in _GONE:
                    raise
                await self._require_visible(repo)
                return None
            # GitHub follows an issue to the repository that it was moved to.
            home = "/".join(item["html_url"].split("/")[-4:-2])
            return item if await self._credentials.is_called(repo, home) else None
        raise DrewError(f"GitHub does not show #{place.number}.")

    async def _events(self, place: GitHubPlace) -> list[Json]:
        def in_short(event: Json) -> Json:
            return {name: event.get(name) for name in ("id", "event", "created_at", "label", "actor")}

        return await self._all(place.repo, f"/issues/{place.number}/events?", in_short)

    async def _all(self, repo: str, query: str, parse: Callable[[Json], Item]) -> list[Item]:
        found: list[Item] = []
        for number in range(1, _MOST_PAGES + 1):
            path = f"{query}per_page={_PAGE}&page={number}"
            page = await self._reads.get(repo, path, lambda items: [parse(item) for item in items])
            found += page
            if len(page) < _PAGE:
                break
        return found

    async def _since(self, repo: str, query: str, since: float, parse: Callable[[Json], Item | None]) -> Listed[Item]:
        """Each page starts at the time where the last one ended. By number, a deletion would hide the next item."""

        def parse_page(items: list[Json]) -> list[tuple[float, Item | None]]:
            return [(seconds(item["updated_at"]), parse(item)) for item in items]

        found: dict[Item, None] = {}
        number, newest = 1, 0.0
        for _ in range(_PAGES_A_TICK):
            # A second early, since GitHub's manual does not say whether `since` includes its own second.
            stamp = f"{datetime.fromtimestamp(since - 1, UTC):%Y-%m-%dT%H:%M:%SZ}"
            page = await self._reads.get(repo, f"{query}&since={stamp}&per_page={_PAGE}&page={number}", parse_page)
            found |= {item: None for _, item in page if item}
            newest = max([newest, *(at for at, _ in page)])
            if len(page) < _PAGE:
                return Listed(list(found), newest)
            since, number = (newest, 1) if newest > since else (since, number + 1)
        return Listed(list(found), newest, is_whole=False)
