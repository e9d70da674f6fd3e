"""Adding and dropping watches. Every way of adding one goes through `obstacle`."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drew.chat import Chat
from drew.pr_links import PrLink
from drew.state import State
from drew.watch import PrBranch, Watch, new_watch
from drew.wording import prs as wording

FIX_NAMESPACE = "drew/review/"


class PrFacts(Struct, frozen=True, kw_only=True):
    """What GitHub says of a pull request, or why it says nothing."""

    link: PrLink
    state: Literal["open", "merged", "closed", "unknown", "unconfigured", "unreachable", "no_access"]
    branch: str = ""
    url: str = ""
    is_fork: bool = False
    by_drew: bool = False


def rival(state: State, chat: Chat, pr: PrFacts) -> Chat | None:
    """Another chat that does the write work on this PR, or on its branch."""
    for other in state.chats.values():
        if other.id != chat.id and other.watches and other.repo.lower() == pr.link.repo:
            own_branch = None if pr.is_fork or pr.state != "open" else pr.branch
            if any(
                pr.link.number in (watch.pr, watch.source_pr) or watch.branch == own_branch for watch in other.watches
            ):
                return other
    return None


def obstacle(state: State, chat: Chat, pr: PrFacts) -> str:
    """The line that says why this chat cannot do write work on the PR, or nothing."""
    if problem := unusable(chat, pr):
        return problem
    if other := rival(state, chat, pr):
        return wording.handled_in(pr.link, other)
    return wording.comma(pr.link) if pr.state == "open" and "," in pr.branch else ""


def unusable(chat: Chat, pr: PrFacts) -> str:
    """The line that says why this chat cannot even check the PR out, or nothing."""
    if pr.state not in ("open", "merged"):
        return wording.not_open(pr.link, pr.state)
    if pr.link.repo != chat.repo.lower():
        return wording.other_repo(pr.link, chat.repo)
    return wording.fork(pr.link) if pr.is_fork and pr.state == "open" else ""


def take_on(chat: Chat, pr: PrFacts, now: float) -> Chat:
    """For a PR with no obstacle, on a person's word. A merged one gets no watch until its fix PR exists."""
    chat = replace(chat, capability="write", state="active")
    source = PrBranch(pr.link.number, pr.branch)
    if pr.state == "merged":
        return chat if source in chat.merged_sources else replace(chat, merged_sources=(*chat.merged_sources, source))
    if chat.watch(source.pr):
        return chat
    watch = new_watch(source.pr, pr.branch, pr.url, now)
    return replace(chat, watches=(*chat.watches, watch), ended=tuple(old for old in chat.ended if old.pr != source.pr))


def arm_opened(state: State, chat: Chat, pr: PrFacts, now: float) -> Chat:
    """For a PR that DREW opened from this chat. Once dropped, only a person arms it again."""
    number = pr.link.number
    if chat.watch(number) or any(old.pr == number for old in chat.ended) or obstacle(state, chat, pr):
        return chat
    if chat.state == "done":
        return replace(chat, ended=(*chat.ended, PrBranch(number, pr.branch)))
    source = _source_fixed_by(chat, pr.branch)
    mode = "post_merge" if source else "live"
    watch = replace(new_watch(number, pr.branch, pr.url, now), mode=mode, source_pr=source, opened_by_drew=True)
    return replace(chat, watches=(*chat.watches, watch))


def _source_fixed_by(chat: Chat, branch: str) -> int:
    sources = [source.pr for source in chat.merged_sources]
    if not sources or not branch.startswith(FIX_NAMESPACE):
        return 0
    named = branch.removeprefix(FIX_NAMESPACE).partition("-")[0]
    return next((number for number in sources if str(number) == named), sources[-1])


def drop(chat: Chat, watches: Iterable[Watch]) -> Chat:
    ended = {watch.pr: PrBranch(watch.pr, watch.branch, watch.phase == "merged") for watch in watches}
    kept = tuple(watch for watch in chat.watches if watch.pr not in ended)
    # A merge is about the watches that are left, and any other event about its own.
    pending = tuple(
        message
        for message in chat.pending
        if not message.cause or (kept and (message.cause.kind == "merged" or message.cause.pr not in ended))
    )
    return replace(chat, watches=kept, pending=pending, ended=(*chat.ended, *ended.values()))


def unarmed_branches(chat: Chat) -> list[str]:
    """Branches that this chat pushed and of whose PR, if there is one, it knows nothing."""
    known = {watch.branch for watch in chat.watches} | {old.branch for old in chat.ended}
    return [branch for branch in chat.pushes if branch not in known]
