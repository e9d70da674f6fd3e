"""Brings a chat on GitHub up to the newest note in its comments, once the ledger is known to be from a backup."""

from msgspec.structs import replace

from drew.chats.upkeep.set_aside import with_work_set_aside, with_work_taken_back
from drew.github.comments.chat_note import ChatNote, NotedWatch
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat, sponsors_of, with_watch, with_work_in
from drew.model.front_ends.origin import GitHubThread
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.prs.arming import drop_watches, start_work_on, write_blocker


def note_of(chat: Chat, now: float) -> ChatNote | None:
    """None for a chat that lives elsewhere, which may know what the readers of a comment may not."""
    if not isinstance(chat.origin, GitHubThread):
        return None
    watches = with_work_taken_back(chat).watches if chat.restriction else chat.watches
    return ChatNote(
        home=chat.origin.place.number,
        at=int(now * 1000),
        sponsors=sponsors_of(chat) if chat.capability == "write" else (),
        watches=tuple(NotedWatch(watch.pr, watch.branch, watch.opened_by_drew) for watch in watches),
    )


def with_note(state: State, chat: Chat, note: ChatNote, now: float) -> State:
    if chat.restriction:
        return state.with_chat(with_work_set_aside(_as_noted(state, with_work_taken_back(chat), note, now)))
    return state.with_chat(_as_noted(state, chat, note, now))


def _as_noted(state: State, chat: Chat, note: ChatNote, now: float) -> Chat:
    assert isinstance(chat.origin, GitHubThread)
    repo, repo_url = chat.work.key, chat.origin.link.rsplit("/", 2)[0]
    if note.sponsors:
        chat = replace(chat, capability="write", sponsors=note.sponsors)
    # One that is newer than the note was begun since the restore.
    numbers = {one.pr for one in note.watches}
    if ended := [watch for watch in chat.watches if watch.pr not in numbers and watch.armed_at * 1000 < note.at]:
        chat = drop_watches(chat, ended)
    for one in note.watches:
        pr = PrFacts(key=PrKey(repo, one.pr), state="open", branch=one.branch, url=f"{repo_url}/pull/{one.pr}")
        if not chat.watch(pr.key) and not write_blocker(state, chat, pr):
            chat = with_work_in(start_work_on(chat, pr, now), repo, branch=chat.work.branch or one.branch)
            chat = with_watch(chat, replace(chat.work.watches[-1], opened_by_drew=one.opened_by_drew))
    return chat
