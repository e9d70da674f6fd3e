"""All that the gateway knows of the engine: it asks for a grant, reserves spend, and records what a turn did."""

from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from drew.model.access import Capability
from drew.model.prs.issue import ChatIssue
from drew.model.question import Ask
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.model_calls import CallRequest, CallVerdict
from drew.permissions.proposals import Scheduling
from drew.permissions.records import Record
from drew.permissions.write_set import WriteSet


class Grant(Struct, frozen=True, kw_only=True):
    """What a turn may do in the repository in which it starts. `further` has the same for each of its others."""

    turn: TurnId
    repo: str
    profile: str
    capability: Capability
    left_usd: float
    write_set: WriteSet = WriteSet()
    # The pull requests that it may review and comment on, each with its branch. A fork's has none.
    prs: dict[int, str] = {}
    # Those of them on which it may do nothing else, even with `write`.
    comment_only_prs: tuple[int, ...] = ()
    # Those of them that this chat opened, which are the only ones that it may close.
    opened_prs: tuple[int, ...] = ()
    # Its checkout is a fork's head, which anyone may have written.
    is_on_fork: bool = False
    # Its chat is on an outsider's pull request.
    is_isolated: bool = False
    # Who asked for the chat's changes. The login is from `[people]` or GitHub. Either is empty if it is not known.
    requester_login: str = ""
    requester_name: str = ""
    # Of everyone who has asked for changes, where it is known.
    sponsor_logins: tuple[str, ...] = ()
    # The pull requests whose authors are known to have had the notice that comes before a first push.
    authors_told: tuple[int, ...] = ()
    # The issues that it may comment on and label. All of the chat's are here, whichever repository each is in.
    issues: tuple[ChatIssue, ...] = ()
    issue_openings: tuple[str, ...] = ()
    # What the turn has asked of a person.
    ask: Ask | None = None
    scheduling: Scheduling = Scheduling()
    # Each with its `tools`, and the number of calls that the turn has made to all of them.
    connectors: dict[str, tuple[str, ...]] = {}
    connector_calls: int = 0
    may_search: bool = False
    # The configured repositories that it may read where one of its own has them as submodules.
    submodule_repos: tuple[str, ...] = ()
    # Its chat has read none of them yet, so the first read is to be recorded.
    records_submodule_read: bool = False
    further: "tuple[Grant, ...]" = ()

    @property
    def repos(self) -> tuple[str, ...]:
        return (self.repo, *(other.repo for other in self.further))

    def in_repo(self, name: str) -> "Grant | None":
        """The same turn's grant, seen from one of its repositories. Its `further` has the rest."""
        every = (replace(self, further=()), *self.further)
        found = next((grant for grant in every if grant.repo.lower() == name.lower()), None)
        return found and replace(found, further=tuple(grant for grant in every if grant is not found))


class Authority(Protocol):
    async def grant(self, token_hash: str) -> Grant | None: ...

    async def reserve(self, token_hash: str, call: CallRequest) -> CallVerdict:
        """Checks the caps and reserves in one step. "go" means that the reservation is durable."""

    async def record(self, turn: TurnId, record: Record) -> None:
        """Returns once the record is durable."""
