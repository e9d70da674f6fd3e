"""What the lists show, in which order."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from drew.chat import OPERATOR, Chat
from drew.config import Config
from drew.drive import next_step
from drew.slack_text import to_plain
from drew.spend import running_cost_usd
from drew.text import duration
from drew.watch import Watch

_WAITS = {"slot": "no slot", "pause": "paused", "cap": "capped", "daily_cap": "day cap", "outage": "outage"}
_STEPS = {"wake": "wake", "escalate": "ask", "out_of_wakes": "ask", "out_of_attempts": "ask", "end": "end"}


def attention(chat: Chat) -> tuple[str, str] | None:
    """Why a chat needs a person: in a word, and in a sentence."""
    if chat.parked:
        return "parked", f"Slack refuses its posts ({chat.parked})."
    if chat.state == "done" or chat.run:
        return None
    if chat.is_capped:
        return "capped", "It has reached its spend cap."
    if chat.needs_person:
        return "asked", f"DREW has asked {requester(chat)} for a decision."
    for watch in sorted(chat.watches, key=lambda watch: watch.phase == "ready"):
        if watch.needs_person:
            word = watch.phase if watch.phase in ("held", "ready") and not watch.unreadable_said else "stuck"
            return str(word), f"#{watch.pr} {reason(watch)}."
    return None


def activity(chat: Chat, now: float) -> tuple[str, str]:
    """A mark and a word, so that no state is told by colour alone; and the name of its colour."""
    if needed := attention(chat):
        return f"! {needed[0]}", "success" if needed[0] == "ready" else "error"
    if chat.run:
        return ("■ stopping" if chat.run.stopping else f"▶ {duration(now - chat.run.claimed_at)}"), "accent"
    if chat.waiting_for and chat.pending:
        return f"… {_WAITS[chat.waiting_for]}", "warning"
    return ("✓ done", "muted") if chat.state == "done" else ("◦ watching", "") if chat.watches else ("◦ idle", "muted")


def reason(watch: Watch) -> str:
    return (
        "cannot be read on GitHub"
        if watch.unreadable_said
        else to_plain(watch.reason, links=False) or "has not been read yet"
    )


def requester(chat: Chat) -> str:
    return "operator" if chat.requester == OPERATOR else chat.requester_name or chat.requester


def spend_usd(chat: Chat, config: Config) -> float:
    return chat.spend_usd + running_cost_usd(chat, config.model.prices)


def backstop(chat: Chat, watch: Watch, config: Config, now: float) -> str:
    if chat.run or watch.due:
        return "turn running" if chat.run else "turn due"
    step = next_step(chat, watch, config)
    if step and step.what != "end":
        return f"{_STEPS[step.what]} in {duration(step.at - now)}"
    return "needs person" if watch.needs_person or chat.needs_person else "ended" if step is None else "not stalled"


def _urgency(chat: Chat) -> tuple[object, ...]:
    needed = attention(chat)
    return not needed, bool(needed and needed[0] == "ready"), not chat.run, not chat.pending, -chat.updated_at


SORTS: dict[str, Callable[[Chat], tuple[object, ...]]] = {
    "need": _urgency,
    "recency": lambda chat: (-chat.updated_at,),
    "spend": lambda chat: (-chat.spend_usd,),
    "requester": lambda chat: (requester(chat).lower(), -chat.updated_at),
    "repository": lambda chat: (chat.repo.lower(), -chat.updated_at),
}


def matches(typed: str, chat: Chat, watches: Iterable[Watch]) -> bool:
    if not typed.strip():
        return True
    state = "running" if chat.run else activity(chat, 0)[0]
    prs = " ".join(f"#{watch.pr} {watch.phase} {watch.branch}" for watch in watches)
    haystack = f"{chat.id} {chat.title} {requester(chat)} {chat.repo} {chat.capability} {state} {prs}".casefold()
    return all(word in haystack for word in typed.casefold().split())


def totals(chats: Iterable[Chat], key: Callable[[Chat], str], config: Config) -> list[tuple[str, float]]:
    sums: defaultdict[str, float] = defaultdict(float)
    for chat in chats:
        sums[key(chat)] += spend_usd(chat, config)
    return sorted(((name, usd) for name, usd in sums.items() if usd), key=lambda total: -total[1])
