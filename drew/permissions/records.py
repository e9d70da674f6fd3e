"""What the gateway tells the engine of a turn."""

from msgspec import Struct

from drew.github.pr_facts import PrFacts
from drew.model.access import Refusal
from drew.model.prs.auto_merge import AutoMerge, StopStage
from drew.model.question import Ask
from drew.model.turns.connector_call import ConnectorCall
from drew.permissions.budgets.model_calls import CallRecord
from drew.permissions.issues import IssueRecord
from drew.permissions.proposals import Proposing


class TokenIssued(Struct, frozen=True, tag="token"):
    token_hash: str


class Refused(Struct, frozen=True, tag="refusal"):
    key: str
    refusal: Refusal


class Pushing(Struct, frozen=True, tag="push"):
    """Recorded before the push goes upstream, so that a crash leaves no branch whose chat is unknown."""

    branch: str
    oid: str
    replaced: str
    # In any letter case. Here and in the records below, empty means the chat's first repository.
    repo: str = ""


class Commenting(Struct, frozen=True, tag="comment"):
    """With a person's token, the text is all that tells DREW's comments from that person's."""

    digest: str
    repo: str = ""


class AuthorTold(Struct, frozen=True, tag="author_told"):
    """Kept so that a notice which someone deletes is not posted again."""

    pr: int
    repo: str = ""


class PrOpened(Struct, frozen=True, tag="pr_opened"):
    pr: PrFacts


class AutoMergeStopping(Struct, frozen=True, tag="auto_merge"):
    auto_merge: AutoMerge
    stage: StopStage
    repo: str = ""


class Asking(Struct, frozen=True, tag="ask"):
    ask: Ask


class ConnectorCalled(Struct, frozen=True, tag="connector"):
    """A later record with the same `key` replaces this one."""

    key: str
    call: ConnectorCall


class SubmoduleRead(Struct, frozen=True, tag="submodule"):
    """Recorded before anything of it is served. From then on, a turn that is asked for on GitHub is sealed."""


Record = (
    TokenIssued
    | SubmoduleRead
    | ConnectorCalled
    | Asking
    | Proposing
    | CallRecord
    | Refused
    | Pushing
    | Commenting
    | AuthorTold
    | PrOpened
    | AutoMergeStopping
    | IssueRecord
)
