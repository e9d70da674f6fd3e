"""From the jobs of `reviews.json` to chats."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from drew.chats.inbox import new_chat
from drew.config.schema import DEFAULT_PROFILE, Config
from drew.errors import DrewError
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat, with_people, with_work
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.state import State, empty_state
from drew.prs.arming import start_work_on, write_blocker
from drew.slack.threads import chat_in
from drew.slack.wire import ts_at
from drew.wording.lines import plain_words

_Id = Annotated[str, Meta(pattern=r"^[A-Z0-9]+$")]
_Ts = Annotated[str, Meta(pattern=r"^[0-9]+\.[0-9]+$")]


class _Job(Struct):
    lane: str
    channel: _Id
    thread_ts: _Ts
    requester: _Id
    pr: int | None = None
    branch: str | None = None
    last_reply_ts: _Ts | None = None


def convert(
    jobs: Mapping[str, object], config: Config, new_id: Callable[[], str], now: float
) -> tuple[State, dict[str, str]]:
    """The chats, and for each job that could not become one, why."""
    state, skipped = empty_state(), {}
    for key, raw in jobs.items():
        match raw:
            case {"state": str(job_state)} if job_state.strip().lower() not in ("active", "blocked"):
                continue
        try:
            state = state.with_chat(_chat_of(msgspec.convert(raw, _Job, strict=False), state, config, new_id(), now))
        except (msgspec.ValidationError, DrewError) as error:
            skipped[key] = str(error)
    return state, skipped


def _chat_of(job: _Job, state: State, config: Config, chat_id: str, now: float) -> Chat:
    thread_id, repo, lane = ThreadId(job.channel, job.thread_ts), config.repos[0].name, job.lane.strip().lower()
    if lane not in ("review", "ask"):
        raise DrewError(f"its lane is {job.lane}, not review or ask")
    if chat_in(state, thread_id):
        raise DrewError("an earlier job has the same thread")
    opening = Message(id="", author=job.requester, text=f"{lane} #{job.pr}" if job.pr else lane, at=now)
    link = f"https://slack.com/archives/{job.channel}/p{job.thread_ts.replace('.', '')}"
    thread = SlackThread(thread_id, link, since_ts=ts_at(now), last_reply_ts=job.last_reply_ts or "")
    chat = with_people(new_chat(chat_id, opening, thread, repo, DEFAULT_PROFILE, config), job.requester)
    chat = with_work(chat, started_on=(job.pr,) if job.pr else (), branch=job.branch or "")
    if lane == "ask":
        return chat
    # A name that ends in "/" would be a prefix in the write set.
    if not job.pr or job.pr < 1 or not re.fullmatch(r"\S*[^\s/]", job.branch or ""):
        raise DrewError("a review job needs its `pr` and its `branch`")
    url = f"{config.github.web_url}/{repo}/pull/{job.pr}"
    pr = PrFacts(key=PrKey(repo.lower(), job.pr), state="open", branch=chat.work.branch, url=url)
    if blocker := write_blocker(state, chat, pr):
        raise DrewError(plain_words(blocker))
    return start_work_on(chat, pr, now)
