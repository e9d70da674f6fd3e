"""Why a turn gave no answer: the cause, then what to do."""

from drew.claude.api_errors import TRANSIENT
from drew.model.posts.turns import (
    EmptyAnswer,
    EndedByHook,
    ErrorText,
    Failure,
    GitHubAway,
    ModelFellBack,
    NoResult,
    OutOfBudget,
    OutOfSteps,
    ServiceFailed,
    SessionReplaced,
    SetupFailed,
    StepsVetoed,
    TimedOut,
    TurnFailed,
    TurnLine,
    WillRetry,
)
from drew.model.turns.api_error import ModelError
from drew.model.turns.overflow import Overflow
from drew.text import duration, one_line
from drew.wording.restart import NEEDS_RESTART, setting
from drew.wording.turns import models
from drew.wording.turns.settings import ended_by, steps_vetoed

AGAIN = "Mention me to try again."
CONTINUE = "Mention me to pick up where it left off."

STOPPED = "The turn was stopped."
RETRIED = "The turn was started again."


def turn_line(line: TurnLine) -> str:
    match line:
        case TurnFailed():
            return failure_words(line.failure)
        case WillRetry():
            return f"{outage_words(line.outage)} I'll keep trying, and answer here once it is back."
        case SessionReplaced():
            return "The model would not accept this chat's session any more, so I started a new one from the thread."
        case ModelFellBack():
            return f"The model API refused `{line.wanted}`, so I am using `{line.used}`. `drew doctor` says why."
        case SetupFailed():
            # Wide enough for the whole excerpt that the sandbox makes, since the cause may be at its end.
            return f"The repository's `setup` failed, so I worked without it: {_detail(line.detail, width=800)}"
        case ServiceFailed(fault=fault):
            log = f" Its log ends: {one_line(fault.log[-600:], 600)}" if fault.log else ""
            return f"The service {one_line(fault.name, 100)} {_detail(fault.cause, width=600)}{log}"
        case StepsVetoed():
            return steps_vetoed(line.vetoes)


def failure_words(failure: Failure) -> str:
    match failure:
        case ModelError():
            return _model_failed(failure)
        case TimedOut():
            limit = f"This turn hit its time limit of {duration(failure.limit_s)}"
            if failure.model_was_silent:
                return f"{limit} before the model API had answered at all. {AGAIN}"
            return f"{limit} and was stopped. {CONTINUE}"
        case Overflow():
            return _overflow(failure)
        case NoResult():
            return _no_result(failure)
        case EndedByHook():
            return ended_by(failure.veto)
        case OutOfBudget():
            return "This turn used up the remaining budget before it finished. Its work so far is kept."
        case OutOfSteps():
            return f"The turn reached its limit of steps. {CONTINUE}"
        case EmptyAnswer():
            return f"The model ended its turn without an answer. {AGAIN}"
        case ErrorText():
            return f"The turn failed: {_detail(failure.text)} {AGAIN}"


def outage_words(outage: ModelError | NoResult | GitHubAway | ErrorText) -> str:
    match outage:
        case ModelError():
            return models.cause(outage)
        case NoResult():
            return "I can't reach the repository."
        case GitHubAway():
            return "GitHub does not answer."
        case ErrorText():
            return outage.text


def not_taken(cause: str) -> str:
    return f"I could not take this message: {_detail(cause)} {AGAIN}"


def _overflow(overflow: Overflow) -> str:
    if overflow.cause == "limit":
        cause = (
            f"This turn was stopped: the chat's files take {_size(overflow.used_bytes)} of disk, and it may use "
            f"{_size(overflow.limit_bytes)} ({setting('disk')})."
        )
    else:
        cause = "This turn was stopped, because it was filling the disk of DREW's machine."
    if overflow.deleted:
        names = ", ".join("`" + one_line(name, 80).replace("`", "'") + "`" for name in overflow.deleted)
        cause += f" To let other chats run, I deleted the bulk of what it had just written: {names}."
    return (
        f"{cause} Mention me to delete files or to go on with less. `cancel` frees all of its space, and keeps only "
        "commits, edits and small files."
    )


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 2**30:.4g} GB" if size_bytes >= 2**30 else f"{size_bytes / 2**20:.4g} MB"


def _no_result(outcome: NoResult) -> str:
    match outcome.ending:
        case "clone_failed" | "unreachable":
            return f"I could not clone the repository: {_detail(outcome.detail)} {AGAIN}"
        case "not_started":
            cause = _detail(outcome.detail, width=700)
            return f"I could not start this turn: {cause} Once that is fixed, mention me again. {NEEDS_RESTART}"
        case "given_up":
            return f"I could not finish this turn: {_detail(outcome.detail)} {AGAIN}"
        case "lost":
            cause = f": {_detail(outcome.detail)}" if outcome.detail else "."
            return f"This turn's container went away before it finished{cause} {CONTINUE}"
    if outcome.exit_code == -9:
        return f"Claude Code was killed, most likely for lack of memory ({setting('memory')}). {CONTINUE}"
    said = f": {_detail(outcome.detail)}" if outcome.detail.strip() else "."
    return f"Claude Code exited with code {outcome.exit_code} and no answer{said} {AGAIN}"


def _model_failed(error: ModelError) -> str:
    explanation = models.explain(error)
    if error.cause in TRANSIENT:
        return f"{explanation} Mention me again in a while."
    if error.cause in ("too_large", "bad_attachment"):
        return f"{explanation} When you mention me again, I'll start a new session if I must."
    if error.cause in ("context_window", "output_limit"):
        return f"The turn failed. {explanation} {CONTINUE}"
    if error.cause == "invalid_request":
        return f"{explanation} Mention me to try again, and if it repeats, ask whoever runs DREW to run `drew doctor`."
    if error.cause == "refusal":
        return f"The turn failed. {explanation}"
    return explanation if error.cause == "prompt_too_long" else f"{explanation} Then mention me again."


def _detail(text: str, width: int = 300) -> str:
    return one_line(text, width).rstrip(".") + "."
