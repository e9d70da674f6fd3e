"""Posts about a turn: its answer, its files, and what went wrong."""

from drew.model.question import Ask
from drew.model.stored import Stored, Tagged
from drew.model.turns.api_error import ModelError
from drew.model.turns.overflow import Overflow
from drew.model.turns.turn import Ending, ServiceFault
from drew.model.turns.veto import Veto


class Answer(Tagged, frozen=True):
    """The agent's own words. A front end may need several messages, or a file, to show them."""

    turn: int
    markdown: str
    may_ping: tuple[str, ...] = ()
    # Set if it is the question that follows a turn's answer. `markdown` has all of it.
    ask: Ask | None = None


class File(Tagged, frozen=True):
    # Within the chat's folder.
    path: str


class ErrorText(Tagged, frozen=True):
    """The message of an error that DREW met. It is shown as it is."""

    text: str


class TimedOut(Tagged, frozen=True):
    limit_s: float
    model_was_silent: bool = False


class NoResult(Tagged, frozen=True):
    """The container ended, and Claude Code had reported no result."""

    ending: Ending
    exit_code: int = 0
    detail: str = ""


class EndedByHook(Tagged, frozen=True):
    veto: Veto


class OutOfBudget(Tagged, frozen=True):
    pass


class OutOfSteps(Tagged, frozen=True):
    pass


class EmptyAnswer(Tagged, frozen=True):
    pass


Failure = ModelError | TimedOut | Overflow | NoResult | EndedByHook | OutOfBudget | OutOfSteps | EmptyAnswer | ErrorText


class TurnFailed(Tagged, frozen=True):
    failure: Failure


class GitHubAway(Tagged, frozen=True):
    pass


class WillRetry(Tagged, frozen=True):
    outage: ModelError | NoResult | GitHubAway | ErrorText


class SessionReplaced(Tagged, frozen=True):
    pass


class ServiceFailed(Tagged, frozen=True):
    fault: ServiceFault


class SetupFailed(Tagged, frozen=True):
    detail: str


class StepsVetoed(Tagged, frozen=True):
    vetoes: tuple[Veto, ...]


class ModelFellBack(Tagged, frozen=True):
    wanted: str
    used: str


class FilesNotTaken(Tagged, frozen=True):
    """A message came with files that are over the limits."""

    names: tuple[str, ...]


class FileProblem(Stored, frozen=True):
    name: str
    cause: str


class FilesNotFetched(Tagged, frozen=True):
    problems: tuple[FileProblem, ...]


class FilesNotSent(Tagged, frozen=True):
    """The agent left files that are over the limits."""

    names: tuple[str, ...]


FileLine = FilesNotTaken | FilesNotFetched | FilesNotSent
TurnLine = TurnFailed | ModelFellBack | WillRetry | SessionReplaced | SetupFailed | ServiceFailed | StepsVetoed
