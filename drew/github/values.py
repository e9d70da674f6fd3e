"""Values out of GitHub's JSON, in which almost anything can be null or absent."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

Json = Mapping[str, Any]


def dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if value else None
    return value


def nodes(value: Any, *path: str) -> list[Json]:
    return [node for node in dig(value, *path, "nodes") or () if node]


def seconds(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0


def owner_of(repo: str) -> str:
    """The "acme" of "acme/shop"."""
    return repo.partition("/")[0]
