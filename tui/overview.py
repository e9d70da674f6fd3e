"""What the lists show, in which order."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from drew.config.schema import Config
from drew.model.activity import BackingOff, Running, Waiting
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread
from drew.model.message import OPERATOR
from drew.model.prs.watch import WAITS_FOR_PERSON, Watch
from drew.permissions.budgets.spend import running_cost_usd
from drew.prs.drive import next_step
from drew.text import duration
from drew.wording.access import restriction_words
from drew.wording.operator import wait_label
from drew.wording.prs.watches import phase_words
from drew.wording.text import plain

_STEPS = {"wake": "wake", "escalate": "ask", "out_of_wakes": "ask", "out_of_attempts": "ask", "remind": "remind"}


@dataclass(frozen=True)
class Attention:
    """Why a chat needs a person. `sentence` is empty if the line of one of its watches says it."""

    word: str
    sentence: str = ""

    @property
    def is_good_news(self) -> bool:
        return self.word == "ready"


def attention(chat: Chat) -> Attention | None:
    if chat.outbox.parked:
        service = "GitHub" if isinstance(chat.origin, GitHubThread) else "Slack"
        return Attention("parked", f"{service} refuses its posts ({chat.outbox.parked}).")
    if chat.state == "done" or chat.run:
        return None
    if chat.restriction and chat.restriction.holds_work:
        return Attention("config", restriction_words(chat.restriction.reason))
    if chat.budget.is_used_up:
        return Attention("capped", "It has reached its spend cap.")
    if chat.needs_person:
        return Attention("asked", f"DREW has asked {requester(chat)} for a decision.")
    for watch in sorted(chat.watches, key=lambda watch: watch.phase == "ready"):
        if watch.phase in WAITS_FOR_PERSON and not watch.unreadable_said:
            return Attention(str(watch.phase))
        if watch.needs_person:
            return Attention("stuck")
    return None


def activity(chat: Chat, now: float) -> tuple[str, str]:
    """A label and the name of its colour. The label has a mark and a word, so colour is never the only sign."""
    if needed := attention(chat):
        return f"! {needed.word}", "success" if needed.is_good_news else "error"
    match chat.activity:
        case Running(put_back=Waiting(reason=why)):
            return f"… {wait_label(why)}", "warning"
        case Running() as run:
            label = "■ stopping" if run.is_stopping else f"▶ {duration(now - run.claimed_at)}"
            return label, "accent"
        case BackingOff(told=told):
            return f"… {wait_label(told)}", "warning"
        case Waiting(reason=why) if chat.pending:
            return f"… {wait_label(why)}", "warning"
    if chat.state == "done":
        return "✓ done", "muted"
    return ("◦ watching", "") if chat.watches else ("◦ idle", "muted")


def reason(watch: Watch) -> str:
    return "cannot be read on GitHub" if watch.unreadable_said else plain(phase_words(watch.detail), addresses=False)


def requester(chat: Chat) -> str:
    return "operator" if chat.requester == OPERATOR else chat.requester_name or chat.requester


def spend_usd(chat: Chat, config: Config) -> float:
    return chat.budget.spent_usd + running_cost_usd(chat, config.model.prices)


def next_drive_step(chat: Chat, watch: Watch, config: Config, now: float) -> str:
    if chat.run:
        return "turn running"
    if watch.due:
        return "turn due"
    step = next_step(chat, watch, config, now)
    if step and step.what != "end":
        return f"{_STEPS[step.what]} in {duration(step.at - now)}"
    if watch.needs_person or chat.needs_person:
        return "needs person"
    return "ended" if step is None else "not stalled"


def _urgency(chat: Chat) -> tuple[object, ...]:
    needed = attention(chat)
    return not needed, bool(needed and needed.is_good_news), not chat.run, not chat.pending, -chat.updated_at


SORTS: dict[str, Callable[[Chat], tuple[object, ...]]] = {
    "need": _urgency,
    "recency": lambda chat: (-chat.updated_at,),
    "spend": lambda chat: (-chat.budget.spent_usd,),
    "requester": lambda chat: (requester(chat).lower(), -chat.updated_at),
    "repository": lambda chat: (chat.repo.lower(), -chat.updated_at),
}


def repos(chat: Chat) -> str:
    return ", ".join(work.name for work in chat.repos.values())


def short_label(watch: Watch) -> str:
    """For a narrow column: without the repository's owner."""
    return watch.label.rpartition("/")[2]


def matches(typed: str, chat: Chat, watches: Iterable[Watch]) -> bool:
    if not typed.strip():
        return True
    label, _ = activity(chat, 0)
    state = "running" if chat.run else label
    prs = " ".join(f"{watch.label} {watch.phase} {watch.branch}" for watch in watches)
    titles = f"{chat.title} {chat.subject_title}"
    haystack = f"{chat.id} {titles} {requester(chat)} {repos(chat)} {chat.capability} {state} {prs}".casefold()
    return all(word in haystack for word in typed.casefold().split())


def totals(chats: Iterable[Chat], key: Callable[[Chat], str], config: Config) -> list[tuple[str, float]]:
    sums: defaultdict[str, float] = defaultdict(float)
    for chat in chats:
        sums[key(chat)] += spend_usd(chat, config)
    return [(name, sums[name]) for name in sorted(sums, key=lambda name: -sums[name]) if sums[name]]
