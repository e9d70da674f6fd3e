"""Turns a pull request's auto-merge off before the agent changes what it would merge, or clears its way."""

import contextlib
from collections.abc import Iterable

from drew.errors import DrewError, Unavailable
from drew.model.prs.auto_merge import AutoMerge
from drew.permissions.records import AutoMergeStopping
from drew.wording.agent import refusals
from worker.gateway.request import GatewayRequest, Refuse, run_uncancelled
from worker.github.credentials import Credentials
from worker.github.merge_plans import MergePlan, disable_auto_merge, merge_plan


async def stop_auto_merges(request: GatewayRequest, github: Credentials, numbers: Iterable[int]) -> None:
    """Returns only if none of these pull requests will merge by itself."""
    plans = [await merge_plan(github, request.grant.repo, number) for number in dict.fromkeys(numbers)]
    if queued := next((plan for plan in plans if plan.is_queued), None):
        raise Refuse(refusals.in_merge_queue(queued.number))
    for plan in plans:
        if plan.auto_merge:
            await run_uncancelled(_turn_off(request, github, plan, plan.auto_merge))


async def _turn_off(request: GatewayRequest, github: Credentials, plan: MergePlan, auto_merge: AutoMerge) -> None:
    repo, cause = request.grant.repo, "it is still on."
    # Recorded first, so that the thread is told even if this process dies before GitHub answers.
    await request.record(AutoMergeStopping(auto_merge, "asked"))
    try:
        await disable_auto_merge(github, repo, plan.node_id)
    except (DrewError, Unavailable) as error:
        cause = str(error)
    # GitHub is asked again, because the change may have been made though its answer was lost, or come too late.
    after = None
    with contextlib.suppress(DrewError, Unavailable):
        after = await merge_plan(github, repo, plan.number)
    if after is None:
        raise Refuse(refusals.auto_merge_stays(plan.number, "GitHub does not say whether it is off."))
    if after.auto_merge or after.is_queued or not after.is_open:
        await request.record(AutoMergeStopping(auto_merge, "failed"))
        if after.is_queued:
            raise Refuse(refusals.in_merge_queue(plan.number))
        raise Refuse(refusals.auto_merge_stays(plan.number, cause if after.is_open else "it is no longer open."))
    await request.record(AutoMergeStopping(auto_merge, "off"))
