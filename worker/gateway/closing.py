"""Keeps a description or a commit message from closing an issue that its chat was not asked about."""

from collections.abc import Sequence

from drew.config.schema import GitHub
from drew.github.comments.closing_keywords import may_close
from drew.model.access import Refusal
from drew.model.prs.pr_key import PrKey
from drew.permissions.grant import Grant
from drew.wording.agent import issue_refusals
from worker.github.credentials import Credentials
from worker.github.issue_lookup import issue_by_number

# A long series of cherry-picks costs no more requests than this.
_MOST_LOOKED_UP = 30


async def closing_refusal(github: Credentials, grant: Grant, text: str, prs: Sequence[int]) -> Refusal | None:
    """`prs` are the pull requests that the text goes into. What those close already is their authors' business."""
    repo, web_url = grant.repo.lower(), GitHub(api_url=github.api.url).web_url
    if not may_close(text, repo, web_url):
        return None
    name = (await github.current_name(grant.repo)).lower()

    def closed_by(words: str) -> list[PrKey]:
        return [PrKey(repo, key.number) if key.repo == name else key for key in may_close(words, repo, web_url)]

    allowed = {issue.key for issue in grant.issues if issue.role != "reference"}
    for number in prs:
        old = (await github.rest(grant.repo, "GET", f"/repos/{name}/pulls/{number}")).body
        allowed.update([PrKey(repo, number), *closed_by(f"{old['title']}\n\n{old['body'] or ''}")])
    for place, key in enumerate(key for key in closed_by(text) if key not in allowed):
        is_unknown = key.repo != repo or place >= _MOST_LOOKED_UP
        if is_unknown or (await issue_by_number(github, key)).state in ("open", "hidden", "moved"):
            return issue_refusals.would_close(key)
    return None
