"""Why a turn gave no answer: the cause, then what to do."""

from drew.mrkdwn import escape
from drew.stream import Result
from drew.text import duration, one_line
from drew.turn import Outcome

AGAIN = "Mention me to try again."
CONTINUE = "Mention me to pick up where it left off."

STOPPED = "The turn was stopped."
RETRIED = "The turn was started again."
EMPTY = f"The model ended its turn without an answer. {AGAIN}"
NEW_SESSION = "The model would not accept this chat's session any more, so I started a new one from the thread."
OUT_OF_BUDGET = "This turn used up the remaining budget before it finished. Its work so far is kept."


def setup_failed(detail: str) -> str:
    return f"The repository's `setup` failed, so I worked without it: {_detail(detail)}"


REPOSITORY_OUTAGE = "I can't reach the repository."


def model_outage(status: int) -> str:
    return f"The model API is {'rate-limiting DREW' if status == 429 else 'overloaded or down'} ({status})."


def will_retry(cause: str) -> str:
    return f"{escape(cause)} I'll keep trying, and answer here once it is back."


def timed_out(limit_s: float) -> str:
    return f"This turn hit its time limit of {duration(limit_s)} and was stopped. {CONTINUE}"


def no_result(outcome: Outcome) -> str:
    match outcome.ending:
        case "clone_failed" | "unreachable":
            return f"I could not clone the repository: {_detail(outcome.detail)} {AGAIN}"
        case "not_started":
            return f"I could not start this turn: {_detail(outcome.detail)} Once that is fixed, mention me again."
        case "lost":
            cause = f": {_detail(outcome.detail)}" if outcome.detail else "."
            return f"This turn's container went away before it finished{cause} {CONTINUE}"
    if outcome.exit_code == -9:
        return f"Claude Code was killed, most likely for lack of memory (`memory` in the config). {CONTINUE}"
    said = f": {_detail(outcome.detail)}" if outcome.detail.strip() else "."
    return f"Claude Code exited with code {outcome.exit_code} and no answer{said} {AGAIN}"


def failed(result: Result) -> str:
    said = result.result or "; ".join(result.errors) or result.subtype
    status = result.api_error_status or 0
    if result.terminal_reason == "prompt_too_long":
        return "This is more than the model can read at once. Send a shorter message, or start a new thread."
    if result.terminal_reason == "max_turns":
        return f"The turn reached its limit of steps. {CONTINUE}"
    if status == 401:
        return "The model API rejected DREW's key. Whoever runs DREW needs to fix `ANTHROPIC_API_KEY` and restart it."
    if "credit balance" in said.lower():
        return "The Anthropic account is out of credit. Once someone tops it up, mention me again."
    if status == 429 or status >= 500:
        return f"{model_outage(status)} Mention me again in a while."
    if status == 403:
        return f"The model API denied the request: {_detail(said)} Whoever runs DREW should check the key's access."
    return f"The turn failed: {_detail(said)} {AGAIN}"


def _detail(text: str) -> str:
    return escape(one_line(text, 300)).rstrip(".") + "."
