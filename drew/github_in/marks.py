"""How far each repository has been read, and which of its requests DREW already has."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from drew.chats.upkeep.renames import with_names_changed
from drew.config.schema import Config
from drew.model.front_ends.github import GitHubRequest, GitHubState, RepoMark
from drew.model.state import State

# GitHub's lists can show a comment a little after one that is newer.
_OVERLAP_S = 120
_REMEMBER_S = 86400
_IGNORED_KEPT = 200


def since(mark: RepoMark, listing: str) -> float:
    """It does not move while the repository is idle, so the request stays the same and its ETag holds."""
    return max(mark.began_at, mark.read_up_to.get(listing, 0) - _OVERLAP_S)


def is_new(mark: RepoMark, request_id: str) -> bool:
    return request_id not in mark.taken and request_id not in mark.ignored


def with_begun(state: State, repo: str, began_at: float, history: Mapping[str, float]) -> State:
    """`history` has what was written just before DREW listened, which times in whole seconds cannot tell apart."""
    return state.with_github(marks={repo: RepoMark(began_at=began_at, taken=dict(history))} | state.github.marks)


def with_read(
    state: State, repo: str, heard: Sequence[GitHubRequest], ignored: Collection[str], read_up_to: Mapping[str, float]
) -> State:
    """The requests and the cursors that pass them are stored together."""
    mark = state.github.marks[repo]
    new = {one.id: one for one in heard if is_new(mark, one.id) and one.written_at >= mark.began_at}
    mark = replace(
        mark,
        taken=mark.taken | {one.id: one.written_at for one in new.values()},
        ignored=tuple(dict.fromkeys((*mark.ignored, *ignored)))[-_IGNORED_KEPT:],
        read_up_to=mark.read_up_to | {name: max(at, mark.read_up_to.get(name, 0)) for name, at in read_up_to.items()},
    )
    if mark == state.github.marks[repo]:
        return state
    inbox = sorted((*state.github.inbox, *new.values()), key=lambda one: (one.written_at, one.source_id))
    return state.with_github(inbox=tuple(inbox), marks=state.github.marks | {repo: mark})


def with_old_requests_forgotten(state: State, repo: str, read_whole_at: float) -> State:
    """An edit brings an old comment back into the lists. Whatever is forgotten is therefore history from then on."""
    mark = state.github.marks[repo]
    horizon = read_whole_at - _REMEMBER_S
    if not any(at < horizon - _REMEMBER_S for at in mark.taken.values()):
        return state
    mark = replace(mark, began_at=horizon, taken={key: at for key, at in mark.taken.items() if at >= horizon})
    return state.with_github(marks=state.github.marks | {repo: mark})


def with_marks_in_force(state: State, config: Config) -> State:
    """A repository that is listened to again begins afresh, and answers nothing that was written in between."""
    marks = state.github.marks
    kept = {repo: mark for repo, mark in marks.items() if config.github.commands and config.find_repo(repo)}
    return state if kept == marks else state.with_github(marks=kept)


def renamed(github: GitHubState, old: str, new: str) -> GitHubState:
    def name(repo: str) -> str:
        return new.lower() if repo == old else repo

    return replace(
        with_names_changed(github, old, new),
        marks=github.marks | {name(repo): mark for repo, mark in github.marks.items()},
        lost_access=tuple(replace(one, repo=name(one.repo)) for one in github.lost_access),
    )
