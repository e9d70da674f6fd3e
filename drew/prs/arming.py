"""Arming (adding) and dropping watches. Every way of arming one goes through `write_blocker`."""

from collections.abc import Iterable

from msgspec.structs import replace

from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat, RepoWork, with_pending, with_work_in
from drew.model.message import Message
from drew.model.posts.prs import PrBlocker, PrHandledElsewhere, PrInOtherRepo, PrUnusable
from drew.model.prs.watch import PrBranch, Watch, new_watch
from drew.model.state import State

_FRESH_PUSH_S = 600
FIX_NAMESPACE = "drew/review/"


def _other_writer(state: State, chat: Chat, pr: PrFacts) -> Chat | None:
    """Another chat that does the write work on this PR, or on its branch."""
    branch = pr.branch if pr.state == "open" and not pr.is_fork else None
    for other in state.chats.values():
        work = other.repos.get(pr.key.repo)
        if other.id == chat.id or work is None:
            continue
        if any(pr.key.number in (watch.pr, watch.source_pr) or watch.branch == branch for watch in work.watches):
            return other
    return None


def write_blocker(state: State, chat: Chat, pr: PrFacts) -> PrBlocker | None:
    """Why this chat cannot do write work on the PR."""
    if blocker := checkout_blocker(chat, pr):
        return blocker
    other = _other_writer(state, chat, pr)
    return PrHandledElsewhere(pr.key, other.id, other.origin.link) if other else None


def checkout_blocker(chat: Chat, pr: PrFacts) -> PrBlocker | None:
    """Why this chat cannot even check the PR out."""
    if pr.state not in ("open", "merged"):
        return PrUnusable(pr.key, pr.state)
    if pr.key.repo not in chat.repos:
        return PrInOtherRepo(pr.key)
    if pr.state == "merged":
        return None
    if pr.is_fork:
        return PrUnusable(pr.key, "fork")
    # A clone keeps the name origin/HEAD for the default branch.
    return PrUnusable(pr.key, "reserved_branch") if pr.branch.partition("/")[0] == "HEAD" else None


def start_work_on(chat: Chat, pr: PrFacts, now: float) -> Chat:
    """A person asked for work on a PR that has no blocker. A merged one gets no watch until its fix PR exists."""
    work = chat.repos[pr.key.repo]
    to_review = tuple(one for one in work.to_review if one.pr != pr.key.number)
    chat = replace(chat, capability="write", state="active")
    chat = with_work_in(chat, work.key, to_review=to_review, read_only=False)
    if pr.state == "merged":
        sources = dict.fromkeys((*work.merged_sources, PrBranch(pr.key.number, pr.branch)))
        return with_work_in(chat, work.key, merged_sources=tuple(sources))
    if chat.watch(pr.key):
        return chat
    ended = tuple(old for old in work.ended if old.pr != pr.key.number)
    return with_work_in(chat, work.key, watches=(*work.watches, _watch_of(chat, pr, now)), ended=ended)


def arm_opened(state: State, chat: Chat, pr: PrFacts, now: float) -> Chat:
    """Watches a PR that DREW opened from this chat. Once that watch is dropped, only a person arms it again."""
    if chat.watch(pr.key) or write_blocker(state, chat, pr):
        return chat
    work = chat.repos[pr.key.repo]
    if work.read_only or any(old.pr == pr.key.number for old in work.ended):
        return chat
    if chat.state == "done":
        return with_work_in(chat, work.key, ended=(*work.ended, PrBranch(pr.key.number, pr.branch)))
    source = _source_fixed_by(work, pr.branch)
    mode = "post_merge" if source else "live"
    watch = replace(_watch_of(chat, pr, now), mode=mode, source_pr=source, opened_by_drew=True)
    return with_work_in(chat, work.key, watches=(*work.watches, watch))


def _watch_of(chat: Chat, pr: PrFacts, now: float) -> Watch:
    return replace(new_watch(pr.key, pr.branch, pr.url, now), in_further_repo=pr.key.repo != chat.work.key)


def _source_fixed_by(work: RepoWork, branch: str) -> int:
    """The number of the merged PR that this branch fixes, or 0."""
    sources = [source.pr for source in work.merged_sources]
    if not sources or not branch.startswith(FIX_NAMESPACE):
        return 0
    named = branch.removeprefix(FIX_NAMESPACE).partition("-")[0]
    return next((number for number in sources if str(number) == named), sources[-1])


def drop_watches(chat: Chat, watches: Iterable[Watch]) -> Chat:
    ended = {
        watch.key: PrBranch(watch.pr, watch.branch, watch.phase == "merged", watch.phase == "closed")
        for watch in watches
    }
    for work in chat.repos.values():
        kept = tuple(watch for watch in work.watches if watch.key not in ended)
        gone = (old for key, old in ended.items() if key.repo == work.key)
        chat = with_work_in(chat, work.key, watches=kept, ended=(*work.ended, *gone))

    def is_still_needed(message: Message) -> bool:
        if message.cause is None:
            return True
        if message.cause.kind == "merged":
            # It asks to advance the watches that are left.
            return bool(chat.watches)
        return bool(chat.watches) and message.cause.key not in ended

    return with_pending(chat, tuple(filter(is_still_needed, chat.pending)))


def unarmed_branches(work: RepoWork) -> list[str]:
    """Branches that a chat pushed and has never watched. Each may have a PR that DREW has not heard of."""
    known = {watch.branch for watch in work.watches} | {old.branch for old in work.ended}
    return [branch for branch in work.pushes if branch not in known]


def may_look_for_own_prs(chat: Chat) -> bool:
    """Between turns only, since the end of a turn looks for them itself."""
    return chat.state == "active" and not (chat.run or chat.restriction)


def has_fresh_push(chat: Chat, now: float) -> bool:
    """While it has one, a look that finds no PR is not the last, as the branch may still get one."""
    return any(now - push.at <= _FRESH_PUSH_S for work in chat.repos.values() for push in work.pushes.values())
