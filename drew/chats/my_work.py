"""Which chats and pull requests are a person's, and which of those a reader may be shown."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.access import capability_under
from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread, Terminal
from drew.model.message import github_author
from drew.model.posts.my_work import MyWork, Need, WorkItem
from drew.model.posts.prs import PrLink
from drew.model.prs.watch import WAITS_FOR_PERSON, Watch
from drew.model.state import State
from drew.permissions.in_force import channel_refusal, suspension_of
from drew.permissions.reach import repos_of_channel
from drew.text import one_line

MOST_IN_MESSAGE = 10
_LONGEST_TITLE = 70


class Viewer(Struct, frozen=True):
    # On Enterprise Grid a person has two.
    ids: tuple[str, ...]
    # Of the channels in which they have work: those that Slack says they are in, and whether it said so for all.
    channels: frozenset[str] = frozenset()
    is_complete: bool = True


def channels_with_work(state: State, viewer: Viewer, config: Config) -> list[str]:
    """The most pressing first. A direct conversation is not among them: nobody joins or leaves one."""
    origins = (state.chats[item.chat_id].origin for item in _items(state, viewer, config, lambda _: True))
    channels = (origin.id.channel for origin in origins if isinstance(origin, SlackThread))
    return [channel for channel in dict.fromkeys(channels) if not channel.startswith("D")]


def work_in_private(state: State, viewer: Viewer, config: Config, most: int) -> MyWork:
    """For a place that only the viewer reads."""

    def may_see(chat: Chat) -> bool:
        if not isinstance(chat.origin, SlackThread):
            return True
        channel = chat.origin.id.channel
        return chat.requester in viewer.ids if channel.startswith("D") else channel in viewer.channels

    items = _items(state, viewer, config, may_see)
    return MyWork(
        items=tuple(items[:most]),
        more=len(items[most:]),
        is_incomplete=not viewer.is_complete,
        is_unmapped=not _login(viewer, config),
    )


def work_for_reply(state: State, viewer: Viewer, channel: str, config: Config) -> MyWork:
    if channel.startswith("D"):
        return work_in_private(state, viewer, config, MOST_IN_MESSAGE)
    items = _items(state, viewer, config, lambda chat: _is_for_channel(state, chat, channel, config))
    return MyWork(items=tuple(items[:MOST_IN_MESSAGE]), more=len(items[MOST_IN_MESSAGE:]), is_only_here=True)


def with_replies_conformed(state: State, config: Config) -> State:
    """A reply can wait in the outbox while its channel becomes shared, or the config changes."""
    if not state.loose_posts:
        return state

    def may_show(item: WorkItem, channel: str) -> bool:
        chat = state.chats.get(item.chat_id)
        if chat is None or suspension_of(state, chat, config):
            return False
        return channel.startswith("D") or _is_for_channel(state, chat, channel, config)

    posts = list(state.loose_posts)
    for index, loose in enumerate(posts):
        if isinstance(work := loose.post.content, MyWork):
            items = tuple(item for item in work.items if may_show(item, loose.thread_id.channel))
            posts[index] = replace(loose, post=replace(loose.post, content=replace(work, items=items)))
    return state if tuple(posts) == state.loose_posts else replace(state, loose_posts=tuple(posts))


def _is_for_channel(state: State, chat: Chat, channel: str, config: Config) -> bool:
    """Whether everyone in the channel may see it. They can ask about any repository that the channel reaches."""
    if isinstance(chat.origin, SlackThread):
        return chat.origin.id.channel == channel
    reached = {repo.name.lower() for repo in repos_of_channel(state, config, channel)}
    return chat.repos.keys() <= reached and not channel_refusal(state, config, channel)


def _login(viewer: Viewer, config: Config) -> str:
    return next((config.people[user].lower() for user in viewer.ids if user in config.people), "")


def _items(state: State, viewer: Viewer, config: Config, may_see: Callable[[Chat], bool]) -> list[WorkItem]:
    login = _login(viewer, config)
    lost_repos = {one.repo for one in state.github.lost_access if one.login == login}
    items: list[WorkItem] = []
    for chat in sorted(state.chats.values(), key=lambda chat: -chat.updated_at):
        restriction = chat.restriction
        is_open = chat.state == "active" or bool(restriction and restriction.holds_work)
        if is_open and not (restriction and restriction.is_suspension) and may_see(chat):
            items += _items_of(chat, viewer, "" if lost_repos & chat.repos.keys() else login)
    return sorted(items, key=lambda item: (item.need is None, not item.need and not item.pr and item.doing == "idle"))


def _items_of(chat: Chat, viewer: Viewer, login: str) -> Iterator[WorkItem]:
    names = {*viewer.ids, *([github_author(login)] if login else [])}
    is_theirs = not names.isdisjoint((chat.requester, *chat.sponsors))
    # What the operator typed is for nobody else.
    fallback = chat.repo if isinstance(chat.origin, Terminal) else chat.title
    item = WorkItem(
        chat_id=chat.id,
        title=one_line(chat.subject_title or fallback, _LONGEST_TITLE),
        link=chat.origin.link,
        doing="working" if chat.run else "queued" if chat.pending else "idle",
        limit=capability_under(chat.restriction.reason) if chat.restriction else None,
    )
    need = _need_of_chat(chat) if chat.requester in names else None
    if need or (is_theirs and not chat.watches):
        yield replace(item, need=need)
    for watch in chat.watches:
        is_reviewer = any(one.name.lower() == login and not one.is_team for one in watch.awaited_reviewers)
        if is_reviewer or is_theirs:
            pr = PrLink(watch.pr, watch.url, watch.repo)
            need = "review" if is_reviewer else _need_of_watch(watch)
            yield replace(item, need=need, pr=pr, phase=watch.phase, hands_off=watch.hands_off)


def _need_of_chat(chat: Chat) -> Need | None:
    if chat.run:
        return None
    if chat.budget.is_used_up:
        return "cap"
    return "answer" if chat.needs_person else None


def _need_of_watch(watch: Watch) -> Need | None:
    if not watch.needs_person:
        return None
    return "decision" if watch.phase in WAITS_FOR_PERSON and not watch.unreadable_said else "stuck"
