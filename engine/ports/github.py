"""GitHub. Unless it says otherwise, a call may raise `Unavailable` for an outage, or `DrewError` for a refusal."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from drew.github.issue_facts import IssueFacts
from drew.github.pr_facts import PrFacts
from drew.github.snapshot import Snapshot
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.turns.prompt.header import GitHubView


class PrPoller(Protocol):
    """The latest snapshot of each wanted pull request of one repository. It never raises: it notes `troubles`."""

    # For each pull request that cannot be read, the cause.
    troubles: dict[int, str]
    # The cause, if GitHub cannot be read at all.
    outage: str

    @property
    def points_left(self) -> int | None: ...

    @property
    def has_snapshots(self) -> bool: ...

    def snapshot(self, number: int) -> Snapshot | None: ...

    def turns_at_read(self, number: int) -> int | None:
        """What `read` was given for the pull request when its snapshot was taken."""

    def keep_only(self, numbers: Collection[int]) -> None: ...

    async def changed(self, numbers: Collection[int], at_once: Collection[int] = ()) -> set[int]:
        """Which of them need a new snapshot. Those in `at_once` are looked at even if they are not due."""

    async def read(self, turns_by_number: Mapping[int, int | None]) -> None: ...


class RepoNames(Protocol):
    """A repository that was renamed or transferred has several names."""

    async def configured_name(self, name: str) -> str:
        """The config's name for the repository that `name` leads to, or else `name`. Never raises."""

    async def identify_all(self) -> bool:
        """Finds out which repository each configured name is. True once that is known for all. Never raises."""

    def known_names(self) -> Iterable[str]: ...

    async def successor(self, old: str) -> str | None:
        """The other name that the config now has for this repository."""

    def forget(self, name: str) -> None: ...


class GitHub(Protocol):
    @property
    def is_configured(self) -> bool:
        """False if DREW has no credentials."""

    @property
    def names(self) -> RepoNames: ...

    def poller(self, repo: str) -> PrPoller: ...

    async def pr(self, key: PrKey) -> PrFacts: ...

    async def issue(self, key: PrKey) -> IssueFacts: ...

    async def opened_by_drew(self, repo: str, branch: str) -> list[PrFacts]: ...

    async def has_branch(self, repo: str, branch: str) -> bool: ...

    async def titles(self, repo: str, numbers: Sequence[int]) -> dict[int, str]:
        """Of issues and pull requests alike."""

    async def view(self, repo: str, numbers: Sequence[int]) -> GitHubView:
        """What a turn's header says. Never raises."""

    async def with_evidence(self, message: Message, repo: str) -> Message:
        """Adds logs, the base's checks and conflicting files to a watch event's message. Never raises."""

    async def request_review(self, repo: str, number: int, login: str) -> None: ...

    async def merge(self, repo: str, pr: Snapshot) -> None:
        """Merges, or puts in the merge queue, only if the head is still the snapshot's."""

    async def fresh_mirror(self, repo: str) -> Path:
        """The bare copy of the repository on this machine, just fetched."""
