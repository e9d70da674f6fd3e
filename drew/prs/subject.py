"""A chat's subject: the pull request or issue whose title it goes by."""

from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.text import one_line

# GitHub's own limit.
_LONGEST_TITLE_CHARS = 256


def subject_of(chat: Chat) -> PrKey | None:
    """Where it is spoken to, else what it was asked about, else its oldest pull request."""
    if isinstance(chat.origin, GitHubThread):
        return PrKey(chat.origin.place.repo, chat.origin.place.number)
    named = [PrKey(repo, number) for repo, work in chat.repos.items() for number in work.started_on]
    named += [issue.key for issue in chat.issues if issue.role in ("fix", "asked_about")]
    for repo, work in chat.repos.items():
        numbers = [watch.pr for watch in work.watches] + [one.pr for one in work.to_review]
        numbers += [one.pr for one in (*work.ended, *work.merged_sources)]
        named += [PrKey(repo, number) for number in sorted(numbers)]
    return named[0] if named else None


def titles_to_read(state: State, config: Config) -> list[tuple[Chat, PrKey]]:
    """Each chat with its subject. A done chat keeps the title that it has, and a watch's comes with its snapshot."""
    chats = (chat for chat in state.chats.values() if chat.state == "active" or not chat.subject_title)
    return [
        (chat, key)
        for chat in chats
        if (key := subject_of(chat)) and not chat.watch(key) and config.find_repo(key.repo)
    ]


def with_title_of(chat: Chat, key: PrKey, title: str) -> Chat:
    """Nothing changes unless `key` is its subject."""
    if not title or subject_of(chat) != key:
        return chat
    title = one_line(title, _LONGEST_TITLE_CHARS)
    return chat if title == chat.subject_title else replace(chat, subject_title=title)


def shown_title(chat: Chat) -> str:
    return chat.subject_title or chat.title
