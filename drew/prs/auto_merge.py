"""Telling a chat, once, that the gateway turned off an auto-merge for its turn."""

from drew.model.activity import Running
from drew.model.chat import Chat, with_run
from drew.model.outbox import queue_post
from drew.model.posts.prs import AutoMergeOff, PrLink
from drew.model.prs.auto_merge import AutoMerge, AutoMergeStop, StopStage


def with_auto_merge_stop(chat: Chat, run: Running, auto_merge: AutoMerge, stage: StopStage, repo: str) -> Chat:
    stop = AutoMergeStop(auto_merge, stage, "" if repo.lower() == chat.work.key else repo.lower())
    if any(one.auto_merge == auto_merge and one.stage == "off" for one in run.auto_merge_stops):
        return chat
    others = tuple(one for one in run.auto_merge_stops if one.auto_merge != auto_merge)
    chat = with_run(chat, auto_merge_stops=(*others, stop))
    return queue_post(chat, _line(stop)) if stage == "off" else chat


def told_of_unconfirmed_stops(chat: Chat, run: Running) -> Chat:
    """For a turn that has ended. A crash or an outage came between asking GitHub and learning what it did."""
    for stop in run.auto_merge_stops:
        if stop.stage == "asked":
            chat = queue_post(chat, _line(stop))
    return chat


def _line(stop: AutoMergeStop) -> AutoMergeOff:
    return AutoMergeOff(PrLink(stop.auto_merge.pr, stop.auto_merge.url, stop.repo), is_certain=stop.stage == "off")
