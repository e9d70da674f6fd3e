"""Which pull requests a request gets only comments on, and what that does to its chat."""

from msgspec.structs import replace

from drew.chats.intent import Intent, stays_at_comment
from drew.chats.upkeep.set_aside import with_work_taken_back
from drew.config.schema import Config
from drew.github.pr_facts import PrFacts
from drew.model.access import Capability
from drew.model.chat import Chat, with_work_in
from drew.model.posts.chats import RoutingNote
from drew.model.posts.prs import NoLongerPushing, PrUnusable
from drew.model.prs.watch import PrToReview
from drew.prs.arming import checkout_blocker, drop_watches

_MOST_KEPT = 50


def is_all_comment(chat: Chat, intent: Intent, config: Config, limit: Capability) -> bool:
    """Whether nothing of this request may lead to a push, whichever pull requests it names."""
    repos = [pr.key.repo for pr in intent.prs] or intent.naming.targets or [chat.repo]
    is_held = all(_links_get_comments(chat, repo, config) for repo in repos)
    by_default = intent.kind == "review" and is_held and chat.capability != "write"
    return limit == "comment" or by_default or stays_at_comment(intent.kind, chat)


def gets_only_comments(chat: Chat, intent: Intent, config: Config, pr: PrFacts) -> bool:
    """For one pull request of a request that may lead to pushes on others."""
    if _is_open_fork(pr):
        # "Fix it" after the review of a fork gets a branch under drew/.
        return not (intent.inherited and intent.kind == "change")
    is_held = _links_get_comments(chat, pr.key.repo, config) or is_in_review(chat, pr)
    return intent.kind == "review" and is_held and not chat.watch(pr.key)


def _links_get_comments(chat: Chat, repo: str, config: Config) -> bool:
    return config.repo(repo if repo.lower() in chat.repos else chat.repo).on_link == "comment"


def is_in_review(chat: Chat, pr: PrFacts) -> bool:
    work = chat.repos.get(pr.key.repo)
    return work is not None and any(one.pr == pr.key.number for one in work.to_review)


def can_review(chat: Chat, pr: PrFacts) -> bool:
    return checkout_blocker(chat, pr) in (None, PrUnusable(pr.key, "fork"))


def for_comment(chat: Chat, intent: Intent) -> tuple[Chat, list[RoutingNote]]:
    notes: list[RoutingNote] = []
    for pr in intent.prs:
        if blocker := not can_review(chat, pr) and checkout_blocker(chat, pr):
            notes.append(blocker)
        elif _is_open_fork(pr) and _to_review(pr) not in chat.repos[pr.key.repo].to_review:
            notes.append(PrUnusable(pr.key, "fork_review"))
    if intent.kind == "comment" and chat.capability == "write":
        chat, stopped = _with_pushes_stopped(chat, intent)
        notes += stopped
    reviewable = [pr for pr in intent.prs if can_review(chat, pr)]
    if not reviewable:
        return chat, notes
    for repo in {pr.key.repo for pr in reviewable}:
        named = [_to_review(pr) for pr in reviewable if pr.key.repo == repo]
        earlier = [old for old in chat.repos[repo].to_review if all(old.pr != one.pr for one in named)]
        chat = with_work_in(chat, repo, to_review=(*named, *earlier)[:_MOST_KEPT])
        if chat.capability != "write":
            chat = with_work_in(replace(chat, capability="comment"), repo, branch=named[0].branch)
    latest = reviewable[0].key.repo
    return replace(chat, review_repo="" if latest == chat.work.key else latest), notes


def _with_pushes_stopped(chat: Chat, intent: Intent) -> tuple[Chat, list[RoutingNote]]:
    """A watch would push at the next event. A chat stays a write chat only for the sake of its other work."""
    chat = with_work_taken_back(chat)
    keys = {pr.key for pr in intent.prs}
    repos = [name.lower() for name in intent.naming.targets] or list(chat.repos)
    watches = [watch for watch in chat.watches if (intent.inherited and watch.repo in repos) or watch.key in keys]
    chat = drop_watches(chat, watches) if watches else chat
    if (watches or intent.inherited) and not chat.watches:
        chat = replace(chat, capability="comment")
    return chat, [NoLongerPushing(watch.key) for watch in watches]


def _is_open_fork(pr: PrFacts) -> bool:
    return pr.is_fork and pr.state == "open"


def _to_review(pr: PrFacts) -> PrToReview:
    has_branch = pr.state == "open" and not pr.is_fork
    return PrToReview(pr.key.number, pr.branch if has_branch else "", _is_open_fork(pr))
