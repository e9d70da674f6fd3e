"""Finds, once after a start, which requests on an issue or a pull request an earlier engine has answered.

Nothing on disk can tell that the ledger came from a backup, so every start is treated as if it had.
"""

import contextlib

from drew.comments.conversation import Conversation
from drew.comments.events import AnswersFound
from drew.comments.restore import in_chats
from drew.comments.transfer import commands_in, was_answered_before_transfer
from drew.errors import DrewError
from drew.github.comments.chat_note import ChatNote
from drew.model.front_ends.github import GitHubRequest
from drew.model.front_ends.origin import GitHubPlace
from engine.ports.comments import Comments
from engine.store.ledger import Ledger


class Comparison:
    def __init__(self, ledger: Ledger, comments: Comments) -> None:
        self._ledger = ledger
        self._comments = comments
        # By conversation, each settled request with the key of the post that settled it.
        self._found: dict[GitHubPlace, dict[str, str]] = {}

    async def settled(self, place: GitHubPlace) -> frozenset[str]:
        """Raises `Unavailable` while GitHub is down. It may take messages and a turn from any chat."""
        place = place.conversation
        if place not in self._found:
            try:
                await self.compare(place, await self._comments.conversation(place))
            except DrewError:
                # The issue is gone, or closed to DREW. The outbox finds that out, and deals with it.
                return frozenset()
        return frozenset(self._found[place])

    async def compare(self, place: GitHubPlace, conversation: Conversation) -> dict[str, str]:
        """The outbox calls it before it posts, so nothing of this engine's is in the first conversation it gets."""
        if place in self._found:
            return self._found[place]
        found = {request: marker.key for marker in conversation.markers for request in marker.settled}
        is_behind = not found.keys().isdisjoint(in_chats(self._ledger.state))
        note = await self._newest_note(place, conversation) if is_behind else None
        if found and place not in self._found:
            self._ledger.apply(AnswersFound(frozenset(found), place.repo, note))
        return self._found.setdefault(place, found)

    async def note(self, place: GitHubPlace) -> ChatNote | None:
        """The newest note of the chat that last posted there."""
        return await self._newest_note(place, await self._comments.conversation(place))

    async def _newest_note(self, place: GitHubPlace, conversation: Conversation) -> ChatNote | None:
        """A chat also replies on the pull requests that it watches, as it does to `/drew stop watching`."""
        notes, read = conversation.notes[-1:], {place.number}
        while notes:
            newest = max(notes, key=lambda note: note.at)
            unread = [one for one in (newest.home, *(watch.pr for watch in newest.watches)) if one not in read]
            if not unread:
                return newest
            read.add(unread[0])
            with contextlib.suppress(DrewError):
                there = await self._comments.conversation(GitHubPlace(place.repo, unread[0]))
                notes += [note for note in there.notes if note.home == newest.home]
        return None

    async def was_answered_before_transfer(self, request: GitHubRequest) -> bool:
        conversation = await self._comments.conversation(request.place.conversation)
        logins = dict.fromkeys(comment.login for comment in commands_in(conversation))
        writers = [login for login in logins if await self._comments.may_write(request.place.repo, login)]
        return was_answered_before_transfer(request, conversation, writers)
