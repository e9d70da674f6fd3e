"""Sends a review to GitHub. After a failure it looks at the pull request, since the write may have worked."""

import asyncio
import contextlib
from dataclasses import dataclass

from drew.errors import DrewError, Unavailable
from drew.permissions.records import Commenting
from drew.reviews.history import Draft
from drew.reviews.placement import Placed
from drew.reviews.plan import Plan, with_fewer_inline
from drew.text import text_digest
from drew.wording.agent import refusals
from drew.wording.agent import review_results as wording
from drew.wording.prs.reviews import inline_body, review_body
from worker.gateway.github.metered import MeteredGitHub
from worker.gateway.github.repo_scope import RepoScope
from worker.gateway.github.text_guard import check_images
from worker.gateway.mcp.review.reading import read_history
from worker.gateway.mcp.tool import ToolCall
from worker.gateway.request import Refuse
from worker.github.api import GitHubRefused, Json, RateLimited

_LONGEST_BODY = 65_536
# GitHub can go on writing a large review after it has answered 502.
LOOK_AGAIN_AFTER_S = (0, 2, 4, 6)


@dataclass(frozen=True)
class Poster:
    call: ToolCall
    github: MeteredGitHub
    pull: Json

    async def post(self, plan: Plan, draft: Draft | None) -> tuple[Plan, str]:
        """The plan as it was posted, and the review's address."""
        if draft:
            await self._discard(draft)
        while True:
            try:
                return plan, await self._send(plan)
            except GitHubRefused as refusal:
                if url := await self._find(plan):
                    return plan, url
                is_about_lines = refusal.status == 422 and not any(w in str(refusal) for w in ("lock ", "pending"))
                if not (plainer := is_about_lines and with_fewer_inline(plan)):
                    raise DrewError(wording.refused(str(refusal))) from None
                plan = plainer
            except RateLimited as limit:
                raise DrewError(wording.rate_limited(limit.retry_after_s)) from None
            except Unavailable as outage:
                return plan, await self._wait_for(plan, outage)

    async def _discard(self, draft: Draft) -> None:
        """Nobody can see an App's draft, so it would block every review for good. A person's is theirs to finish."""
        if not (draft.has_marker or self.call.credentials.is_app):
            raise DrewError(wording.PERSONS_DRAFT)
        await self._write("DELETE", f"/reviews/{draft.id}")

    async def _send(self, plan: Plan) -> str:
        body = review_body(plan, self.pull["base"]["repo"]["html_url"], self.pull["head"]["sha"])
        comments = [_inline_comment(placed) for placed in plan.inline]
        scope = RepoScope(self.pull["base"]["repo"]["full_name"], self.call.grant.repo)
        for what, text in [("the summary", body), *(("a comment", comment["body"]) for comment in comments)]:
            if len(text) > _LONGEST_BODY:
                raise DrewError(wording.too_long(what, len(text), _LONGEST_BODY))
            # Only here, because parts that are harmless apart can make an image together.
            check_images(text, scope, self.call.config.github.web_url)
            await self.call.request.record(Commenting(text_digest(text)))
        review = {"commit_id": plan.commit, "event": "COMMENT", "body": body, "comments": comments}
        return str((await self._write("POST", "/reviews", review))["html_url"])

    async def _write(self, method: str, path: str, body: Json | None = None) -> Json:
        # The checks took a while, and the turn may have been stopped or have lost access since.
        grant, number = await self.call.request.fresh_grant(), self.pull["number"]
        if number not in grant.prs:
            raise Refuse(refusals.not_our_pr(list(grant.prs)))
        return (await self.github.rest(method, f"/pulls/{number}{path}", body, grant.capability)).body or {}

    async def _wait_for(self, plan: Plan, outage: Unavailable) -> str:
        for wait_s in LOOK_AGAIN_AFTER_S:
            await asyncio.sleep(wait_s)
            with contextlib.suppress(Unavailable):
                if url := await self._find(plan):
                    return url
        raise DrewError(wording.unconfirmed(str(outage)))

    async def _find(self, plan: Plan) -> str:
        history = await read_history(self.github, self.pull["number"])
        return next((review.url for review in history.reviews if review.record == plan.record), "")


def _inline_comment(placed: Placed) -> Json:
    assert placed.anchor
    side = "LEFT" if placed.finding.side == "old" else "RIGHT"
    comment = {"path": placed.file.diff_path, "body": inline_body(placed), "line": placed.anchor.last, "side": side}
    # GitHub refuses a range that starts on its last line.
    if placed.anchor.first < placed.anchor.last:
        comment |= {"start_line": placed.anchor.first, "start_side": side}
    return comment
