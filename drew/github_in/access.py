"""Whose access on GitHub the chats rely on."""

from collections.abc import Mapping

from drew.model.chat import sponsors_of
from drew.model.front_ends.github import WriteAccess
from drew.model.message import github_login
from drew.model.state import State


def relied_on(state: State) -> list[WriteAccess]:
    """That of everyone on whose word an active chat writes, or is about to."""
    found = []
    for chat in state.chats.values():
        if chat.state == "active":
            messages = (*(chat.run.messages if chat.run else ()), *chat.pending)
            authors = [*(sponsors_of(chat) if chat.capability != "read" else ()), *(one.author for one in messages)]
            # A sponsor keeps the whole chat writing, so its first repository counts wherever they asked.
            asked_in = {one.reply_to.repo for one in messages if one.reply_to} | {chat.work.key}
            logins = filter(None, map(github_login, authors))
            found += [WriteAccess(repo, login) for login in logins for repo in sorted(asked_in)]
    return list(dict.fromkeys(found))


def with_access_read(state: State, has_access: Mapping[WriteAccess, bool]) -> State:
    known = dict.fromkeys(state.github.lost_access, False) | dict(has_access)
    lost = tuple(access for access, is_held in known.items() if not is_held)
    return state if lost == state.github.lost_access else state.with_github(lost_access=lost)
