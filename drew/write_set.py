"""Which branches a chat may push to."""

from collections.abc import Mapping

from msgspec import Struct

from drew.chat import Chat, Refusal
from drew.state import State
from drew.wording import refusals

NAMESPACE = "drew/"
_ENDED, _FOREIGN = "ended", "foreign"


class WriteSet(Struct, frozen=True):
    """`allowed` holds branch names, and prefixes that end in "/". `denied` outranks it."""

    allowed: tuple[str, ...] = ()
    denied: Mapping[str, str] = {}

    def __str__(self) -> str:
        return ",".join(self.allowed)

    def refusal(self, branch: str) -> Refusal | None:
        if reason := self.denied.get(branch):
            return refusals.ended_branch(branch) if reason == _ENDED else refusals.foreign_branch(branch)
        if not any(branch.startswith(entry) if entry.endswith("/") else branch == entry for entry in self.allowed):
            return refusals.outside_write_set(branch, self.allowed)
        return None


def allowed_for(chat: Chat) -> tuple[str, ...]:
    return (*dict.fromkeys(watch.branch for watch in chat.watches if watch.mode == "live"), NAMESPACE)


def write_set_of(state: State, chat: Chat, archived: Mapping[str, str] | None = None) -> WriteSet:
    """`archived` gives the chat of each branch whose chat has left the ledger."""
    denied = {
        branch: _FOREIGN
        for branch, owner in (archived or {}).items()
        if owner not in state.chats and branch not in chat.pushes
    }
    for other in state.chats.values():
        if other.capability == "read" or other.repo.lower() != chat.repo.lower():
            continue
        if other.id != chat.id:
            denied |= {watch.branch: _FOREIGN for watch in other.watches}
            denied |= {branch: _FOREIGN for branch in other.pushes if _pushed_first(other, chat, branch)}
        denied |= {old.branch: _ENDED for old in other.ended}
    # The chat that watches a PR owns its branch, whoever pushed it first or dropped it before.
    watched = {watch.branch for watch in chat.watches}
    return WriteSet(allowed_for(chat), {branch: reason for branch, reason in denied.items() if branch not in watched})


def _pushed_first(other: Chat, chat: Chat, branch: str) -> bool:
    ours = chat.pushes.get(branch)
    return ours is None or (other.pushes[branch].first_at, other.id) < (ours.first_at, chat.id)
