"""What the agent asks of a person, from the turn that asks until its buttons are gone."""

from typing import Literal

from drew.model.front_ends.origin import GitHubPlace
from drew.model.prs.pr_key import PrKey
from drew.model.stored import Stored

MOST_CHOICES = 5


class Ask(Stored, frozen=True):
    """The agent's words. Both are empty if it asked within its answer."""

    text: str = ""
    choices: tuple[str, ...] = ()


class Click(Stored, frozen=True):
    user: str
    # From 1.
    choice: int


class Closing(Stored, frozen=True):
    how: Literal["clicked", "replied", "retired"]
    by: str = ""
    choice: int = 0


class Question(Stored, frozen=True, kw_only=True):
    turn: int
    ask: Ask = Ask()
    # Those whose next reply needs no mention. The post mentions the first.
    people: tuple[str, ...]
    asked_at: float
    # Where on GitHub its turn was asked for.
    place: GitHubPlace | None = None
    # Its turn could comment or push, so only a writer can answer.
    needs_writer: bool = False
    # What limited its turn. The same limits the turn that a picked choice starts.
    is_from_non_writer: bool = False
    to_review: tuple[PrKey, ...] = ()
    wants_no_push: bool = False
    # The id of its message in Slack.
    ref: str = ""
    # Slack shows this click, and the ledger, which is from a backup, has not had it.
    lost_click: Click | None = None
    closing: Closing | None = None
