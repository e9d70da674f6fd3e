"""What a GitHub request would do, whether it came as REST or as GraphQL."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from drew.wording import refusals
from worker.gateway.visit import Refuse


@dataclass(frozen=True)
class InRepository:
    """Names a node, which must be in the chat's repository."""

    node_id: str


@dataclass(frozen=True)
class OnPr:
    """Changes the pull request with this number, or the one that this node belongs to."""

    target: int | str


@dataclass(frozen=True)
class OpenPr:
    head: str


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Rerun:
    """`path` is that of a run or a job, under the repository."""

    path: str


@dataclass(frozen=True)
class Dispatch:
    workflow: str
    ref: str


Action = InRepository | OnPr | OpenPr | Say | Rerun | Dispatch


def only(given: Mapping[str, object], allowed: Collection[str], what: str) -> None:
    if extra := next((key for key, value in given.items() if key not in allowed and value is not None), None):
        raise Refuse(refusals.action_not_allowed(f"{what} with {extra}"))


def text_at(given: Mapping[str, object], key: str) -> str:
    if isinstance(value := given.get(key), str):
        return value
    raise Refuse(refusals.unreadable(f"{key} must be a string"))


def only_comment(given: Mapping[str, object]) -> None:
    if given.get("event") != "COMMENT":
        raise Refuse(refusals.action_not_allowed(f"a review as {given.get('event') or 'PENDING'}"))


def said_in(given: Mapping[str, object]) -> Iterator[Say]:
    """A comment's text, or a review's and that of each of its inline comments."""
    inline = [item for key in ("comments", "threads") if isinstance(items := given.get(key), list) for item in items]
    for holder in (given, *inline):
        if isinstance(holder, Mapping) and isinstance(body := holder.get("body"), str) and body.strip():
            yield Say(body)


def own_head(head: str, repo: str) -> str:
    """`owner:branch` names a fork's branch, unless the owner is the repository's own."""
    owner, colon, branch = head.rpartition(":")
    if colon and owner.lower() != repo.partition("/")[0].lower():
        raise Refuse(refusals.other_repository(repo))
    return branch
