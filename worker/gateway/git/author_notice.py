"""Tells a pull request's author before DREW first pushes to it.

GitHub's own comments are the record of that, because no crash, restore or other chat can lose them.
"""

import asyncio
import weakref

from drew.errors import DrewError, Unavailable
from drew.github.comments.authors_say import is_notice, needs_notice, notice
from drew.github.pr_facts import PrFacts
from drew.model.prs.pr_key import PrKey
from drew.permissions.records import AuthorTold
from drew.permissions.write_set import NAMESPACE
from drew.wording.agent import refusals
from worker.gateway.request import GatewayRequest, Refuse, run_uncancelled
from worker.github.credentials import Credentials
from worker.github.pr_lookup import own_comments

# A turn can push twice at the same time.
_LOCKS: weakref.WeakValueDictionary[PrKey, asyncio.Lock] = weakref.WeakValueDictionary()


async def tell_author(request: GatewayRequest, github: Credentials, pr: PrFacts) -> None:
    """Returns only if the author has been told, or need not be."""
    grant, number = request.grant, pr.key.number
    is_drews = number in grant.opened_prs or (pr.by_drew and pr.branch.startswith(NAMESPACE))
    if number in grant.authors_told or not needs_notice(pr, grant.requester_login, is_drews):
        return
    try:
        await run_uncancelled(_post_once(request, github, pr))
    except (DrewError, Unavailable) as error:
        raise Refuse(refusals.notice_not_posted(number, str(error))) from None
    await request.record(AuthorTold(number))


async def _post_once(request: GatewayRequest, github: Credentials, pr: PrFacts) -> None:
    grant = request.grant
    async with _LOCKS.setdefault(pr.key, asyncio.Lock()):
        if not any(map(is_notice, await own_comments(github, pr.key))):
            path = f"/repos/{await github.current_name(grant.repo)}/issues/{pr.key.number}/comments"
            body = notice(grant.requester_login, grant.requester_name, pr.is_private)
            await github.rest(grant.repo, "POST", path, {"body": body}, "comment")
