"""Reads and writes the comments of issues and pull requests, through GitHub's REST API."""

import asyncio
from collections.abc import Callable
from urllib.parse import quote

from aiolimiter import AsyncLimiter

from drew.comments.conversation import Comment, Conversation
from drew.errors import DrewError, Unavailable
from drew.github.values import Json, dig, seconds
from drew.model.front_ends.origin import GitHubPlace
from drew.secret_shapes import without_secret_shapes
from drew.wording import comments as wording
from engine.github.repo_api import MOST_PAGES
from engine.ports.comments import TextRefused
from worker.github.api import GitHubRefused
from worker.github.credentials import Credentials


class WebComments:
    def __init__(self, credentials: Credentials, redact: Callable[[str], str] = without_secret_shapes) -> None:
        self._redact = redact
        self._github = credentials
        # GitHub wants writes one at a time, and allows 80 new comments a minute and 500 an hour. Turns need some too.
        self._posting = asyncio.Lock()
        self._by_minute = AsyncLimiter(20, 30)
        self._by_hour = AsyncLimiter(200, 3600)

    async def conversation(self, place: GitHubPlace) -> Conversation:
        repo, number = place.repo, place.number
        issue = await self._get(repo, f"/issues/{number}")
        # GitHub redirects to a transferred issue, and would redirect a comment to it, whoever can read it there.
        home = "/".join(issue["repository_url"].split("/")[-2:])
        if not await self._github.is_called(repo, home):
            raise DrewError(wording.TRANSFERRED)
        if not (viewer := (await self._github.identity(repo)).login):
            raise Unavailable("GitHub has not said who DREW is.")
        is_pr = "pull_request" in issue
        found = await self._list(repo, f"/issues/{number}/comments")
        if is_pr:
            found += await self._submitted_reviews(repo, number)
        found.sort(key=lambda one: one.get("created_at") or one.get("submitted_at") or "")
        return Conversation(
            title=self._redact(issue["title"]),
            body=self._redact(issue.get("body") or ""),
            author=_login(issue),
            is_pr=is_pr,
            comments=tuple(_comment({**one, "body": self._redact(one.get("body") or "")}, viewer) for one in found),
        )

    async def _submitted_reviews(self, repo: str, number: int) -> list[Json]:
        """With their comments, each of which gets its review's `submitted_at`. A personal token also sees drafts."""
        # The reviews first: one that is submitted in between must not count as heard without its comments.
        reviews = {review["id"]: review for review in await self._list(repo, f"/pulls/{number}/reviews")}
        comments = [
            {**comment, "submitted_at": review.get("submitted_at")}
            for comment in await self._list(repo, f"/pulls/{number}/comments")
            if (review := reviews.get(comment.get("pull_request_review_id"), {})).get("state") != "PENDING"
        ]
        return comments + [review for review in reviews.values() if review["state"] != "PENDING"]

    async def is_public(self, repo: str) -> bool:
        return (await self._get(repo, "")).get("private") is not True

    async def may_write(self, repo: str, login: str) -> bool:
        try:
            found = await self._get(repo, f"/collaborators/{quote(login, safe='')}/permission")
        except GitHubRefused:
            return False
        return found.get("permission") in ("admin", "write")

    async def post(self, place: GitHubPlace, body: str) -> None:
        replies = f"/pulls/{place.number}/comments/{place.review_thread}/replies"
        path = f"/repos/{place.repo}" + (replies if place.review_thread else f"/issues/{place.number}/comments")
        try:
            async with self._posting, self._by_hour, self._by_minute:
                await self._github.rest(place.repo, "POST", path, {"body": body}, "write")
        except GitHubRefused as refusal:
            if refusal.status in (400, 413, 422) and not place.review_thread and "lock" not in str(refusal).lower():
                raise TextRefused(f"{refusal}.") from None
            raise

    async def _get(self, repo: str, path: str) -> Json:
        found: Json = (await self._github.rest(repo, "GET", f"/repos/{repo}{path}")).body
        return found

    async def _list(self, repo: str, path: str) -> list[Json]:
        found: list[Json] = []
        for number in range(1, MOST_PAGES + 1):
            page = (await self._github.rest(repo, "GET", f"/repos/{repo}{path}?per_page=100&page={number}")).body
            found += page
            if len(page) < 100:
                return found
        raise DrewError("It has more comments than DREW reads.")


def _login(written: Json) -> str:
    return str(dig(written, "user", "login") or "ghost").lower()


def _comment(raw: Json, viewer: str) -> Comment:
    is_inline = "path" in raw
    first, last = (raw.get(key) or raw.get(f"original_{key}") for key in ("start_line", "line"))
    return Comment(
        source="review_comment" if is_inline else "review" if "state" in raw else "comment",
        id=raw["id"],
        login=_login(raw),
        body=raw.get("body") or "",
        is_bot=dig(raw, "user", "type") == "Bot",
        by_viewer=_login(raw) == viewer.lower(),
        review_thread=(raw.get("in_reply_to_id") or raw["id"]) if is_inline else 0,
        path=raw.get("path") or "",
        lines=f"{first}-{last}" if first else str(last or ""),
        submitted_at=seconds(raw.get("submitted_at")),
    )
