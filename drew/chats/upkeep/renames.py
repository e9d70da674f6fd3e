"""A chat follows its repository to a new name."""

from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from drew.model.activity import Running
from drew.model.chat import Chat, RepoWork
from drew.model.front_ends.card import Card
from drew.model.front_ends.origin import GitHubPlace
from drew.model.posts.prs import PrLink
from drew.model.prs.auto_merge import AutoMergeStop
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import Cause, Watch
from drew.model.routines.routine import RoutineRun
from drew.model.turns.steering import Gains

_Value = TypeVar("_Value")

# The fields that hold a repository's name, or several: in lower case, and as the config spells it.
_KEYS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((AutoMergeStop, Card, Cause, GitHubPlace, PrKey, PrLink, Watch), ("repo",)),
    Chat: ("review_repo",),
    Gains: ("repos", "writable_repos"),
    Running: ("visit_repo",),
}
_SPELLINGS: dict[type, tuple[str, ...]] = {RepoWork: ("name",), RoutineRun: ("repo",)}


def with_repo_renamed(chat: Chat, old: str, new: str) -> Chat:
    """`old` is in lower case, and `new` is as the config spells it."""
    renamed = with_names_changed(chat, old, new)
    return chat if renamed == chat else replace(renamed, repos={work.key: work for work in renamed.repos.values()})


def with_names_changed(value: _Value, old: str, new: str) -> _Value:
    """At any depth, because messages, posts and pull requests are held in many places. Text stays as it was written."""

    def named(names: str | tuple[str, ...], spelling: str) -> str | tuple[str, ...]:
        if isinstance(names, tuple):
            return tuple(spelling if name == old else name for name in names)
        return spelling if names.lower() == old else names

    def changed(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(changed, part))
        if isinstance(part, dict):
            return {key: changed(item) for key, item in part.items()}
        if not isinstance(part, Struct):
            return part
        fields = changed(asdict(part))
        fields |= {name: named(fields[name], new.lower()) for name in _KEYS.get(type(part), ())}
        fields |= {name: named(fields[name], new) for name in _SPELLINGS.get(type(part), ())}
        # A default is left out of the ledger only while it is the same object.
        return replace(part, **{name: one for name, one in fields.items() if one != getattr(part, name)})

    return cast(_Value, changed(value))
