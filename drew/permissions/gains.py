"""What a message adds to its chat is for its own turn, and not for one that is already running."""

from msgspec.structs import replace

from drew.model.chat import Chat, RepoWork
from drew.model.prs.pr_key import PrKey
from drew.model.turns.steering import Gains


def gains_between(before: Chat, after: Chat) -> Gains:
    # To go from pushing to a pull request to commenting on it gains nothing.
    had_prs = [*_prs(before), *((watch.key, "review") for watch in before.watches)]
    had_issues = {(issue.key, issue.role) for issue in before.issues}
    return Gains(
        prs=tuple(dict.fromkeys(key for key, use in _prs(after) if (key, use) not in had_prs)),
        issues=tuple(one.key for one in after.issues if one.role == "fix" and (one.key, "fix") not in had_issues),
        repos=tuple(name for name in after.repos if name not in before.repos),
        writable_repos=tuple(
            name for name, work in before.repos.items() if work.read_only > after.repos[name].read_only
        ),
    )


def added_up(first: Gains, second: Gains) -> Gains:
    return Gains(
        prs=first.prs + second.prs,
        issues=first.issues + second.issues,
        repos=first.repos + second.repos,
        writable_repos=first.writable_repos + second.writable_repos,
    )


def as_its_turn_has_it(chat: Chat) -> Chat:
    if chat.run is None or (gains := chat.run.steering.withheld) == Gains():
        return chat
    return replace(
        chat,
        repos={name: _without(work, gains) for name, work in chat.repos.items() if name not in gains.repos},
        issues=tuple(issue for issue in chat.issues if issue.key not in gains.issues),
    )


def _without(work: RepoWork, gains: Gains) -> RepoWork:
    numbers = {key.number for key in gains.prs if key.repo == work.key}
    return replace(
        work,
        read_only=work.read_only or work.key in gains.writable_repos,
        watches=tuple(one for one in work.watches if one.pr not in numbers),
        merged_sources=tuple(one for one in work.merged_sources if one.pr not in numbers),
        to_review=tuple(one for one in work.to_review if one.pr not in numbers),
    )


def _prs(chat: Chat) -> list[tuple[PrKey, str]]:
    found = []
    for work in chat.repos.values():
        watched = {watch.pr for watch in work.watches}
        found += [(PrKey(work.key, one.pr), "review") for one in work.to_review if one.pr not in watched]
        found += [(PrKey(work.key, one.pr), "fix") for one in work.merged_sources]
        found += [(watch.key, "watch") for watch in work.watches]
    return found
