"""`drew rebuild`: what a thread tells of a chat that the ledger has lost."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.inbox import new_chat
from drew.config.schema import Config
from drew.github.pr_facts import PrFacts
from drew.github.pr_links import find_links
from drew.model.chat import Chat, Outbox, RepoWork, with_work_in
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.permissions.reach import profile_of_channel, reachable_repos, repos_of_channel
from drew.prs.arming import arm_opened, start_work_on, write_blocker
from drew.slack.outgoing.card_messages import with_cards_found
from drew.slack.outgoing.posts import delivery_id, footer_in, packed_receipt, packed_stamp
from drew.slack.recovery.receipts import unpacked, unpacked_stamp
from drew.slack.recovery.shown import ShownThread, is_written_after, last_receipt
from drew.slack.values import Json
from drew.slack.wire import to_plain, ts_order
from drew.wording.lines import plain_words
from drew.wording.operator import not_watched_again

_ENTRY = re.compile(r"(?:([\w.-]+/[\w.-]+)#)?([1-9][0-9]{0,8})")


class Footer(Struct, frozen=True):
    chat_id: str
    prs: tuple[int, ...]
    # Those outside the chat's first repository.
    further: tuple[PrKey, ...] = ()


class LostChat(Struct, frozen=True, kw_only=True):
    """What a thread in Slack still shows of a chat that the ledger has lost."""

    thread_id: ThreadId
    link: str
    footer: Footer
    own_posts: Sequence[Json]
    shown: ShownThread
    # Members' messages to DREW, and the first of them as it was typed.
    requests: Sequence[SlackMessage]
    opening: Message
    newest_ts: str


def last_footer(own_posts: Sequence[Json]) -> Footer | None:
    for post in reversed(_in_order_written(own_posts)):
        found = footer_in(post)
        # The agent's words can look like a footer, but the agent cannot write a post's id or its receipt.
        receipt, delivery = unpacked(packed_receipt(post)), delivery_id(post)
        if stamp := unpacked_stamp(packed_stamp(post)):
            delivery = stamp.chat_id
        if found and (not delivery or found[1] in delivery) and (not receipt or receipt.capability == "write"):
            entries = filter(None, map(_ENTRY.fullmatch, found[2].lower().split(",")))
            keys = dict.fromkeys(PrKey(entry[1] or "", int(entry[2])) for entry in entries)
            return Footer(found[1], tuple(k.number for k in keys if not k.repo), tuple(k for k in keys if k.repo))
    return None


def _in_order_written(own_posts: Sequence[Json]) -> list[Json]:
    """An edited card keeps its place in the thread, though its footer may be the newest."""
    cards = [(stamp, post) for post in own_posts if (stamp := unpacked_stamp(packed_stamp(post)))]
    ordered = [post for post in own_posts if not packed_stamp(post)]
    for stamp, card in sorted(cards, key=lambda one: one[0].write):
        later = (index for index, post in enumerate(ordered) if is_written_after(post, stamp, card))
        ordered.insert(next(later, len(ordered)), card)
    return ordered


def rebuilt_chat(state: State, lost: LostChat, repo: str, turns_on_disk: int, config: Config) -> Chat:
    """The chat, without its watches. Its new posts and turns must not take the ids and folders of old ones."""
    profile = profile_of_channel(state, config, lost.thread_id.channel)
    # By Slack's clock, not this machine's: all that the thread holds now is history.
    seconds, micros = ts_order(lost.newest_ts)
    posts, progress = lost.shown.posts_of(lost.footer.chat_id), lost.shown.progress.get(lost.footer.chat_id)
    origin = SlackThread(lost.thread_id, lost.link, since_ts=f"{seconds}.{micros + 1:06}", progress=progress)
    receipt = last_receipt(posts)
    chat = new_chat(lost.footer.chat_id, lost.opening, origin, repo, profile, config)
    return replace(
        with_cards_found(chat, lost.shown.stamps),
        capability="write",
        people=tuple(dict.fromkeys(request.user for request in lost.requests)),
        outbox=Outbox(posts_made=max((post.number for post in posts), default=0)),
        turns=max(turns_on_disk, receipt.turns if receipt else 0, progress.turn if progress else 0),
        sponsors=receipt.sponsors if receipt else (),
        routine=receipt.routine if receipt else "",
        issues=receipt.issues if receipt else (),
        configured_cap_usd=receipt.configured_cap_usd if receipt else chat.configured_cap_usd,
        budget=receipt.budget if receipt else chat.budget,
    )


def repos_named(lost: LostChat, config: Config) -> list[str]:
    """A footer does not name the first repository, but the thread has a receipt, or else links to its pull requests."""
    if receipt := last_receipt(lost.shown.posts_of(lost.footer.chat_id)):
        return [receipt.repo]
    texts = [*(request.text for request in lost.requests), *(post.get("text", "") for post in lost.own_posts)]
    links = find_links(to_plain(" ".join(texts)), config.github.web_url)
    further = {key.repo for key in lost.footer.further}
    ours = (one for one in links if one.repo not in further and (one.number in lost.footer.prs or not lost.footer.prs))
    return list(dict.fromkeys(link.repo for link in ours))


def repo_of(state: State, lost: LostChat, named: Sequence[str], config: Config) -> str | None:
    """None if its channel no longer reaches it. The same numbers in another repository are other pull requests."""
    reachable = {repo.name.lower(): repo.name for repo in repos_of_channel(state, config, lost.thread_id.channel)}
    if linked := next((reachable[name] for name in named if name in reachable), None):
        return linked
    is_certain = lost.footer.prs or last_receipt(lost.shown.posts_of(lost.footer.chat_id))
    return None if named and is_certain else next(iter(reachable.values()), None)


def further_repos_of(lost: LostChat) -> dict[str, bool]:
    """By the name that each had then, whether it was read-only."""
    receipt = last_receipt(lost.shown.posts_of(lost.footer.chat_id))
    shown = {work.key: work.read_only for work in receipt.further} if receipt else {}
    return shown | {key.repo: False for key in lost.footer.further}


def with_further_repos(state: State, chat: Chat, read_only: Mapping[str, bool], config: Config) -> Chat | None:
    """None if its channel no longer reaches one of them: the thread, which its next turn is given, shows that code."""
    reachable = {repo.name.lower(): repo.name for repo in reachable_repos(state, config, chat.origin)}
    if not read_only.keys() <= reachable.keys():
        return None
    new = {key: RepoWork(name=reachable[key], read_only=read_only[key]) for key in read_only if key not in chat.repos}
    return replace(chat, repos=chat.repos | new)


def with_watches_rebuilt(
    state: State, chat: Chat, prs: Sequence[PrFacts], last_message_at: float, config: Config, now: float
) -> tuple[Chat, list[str]]:
    """Also returns, for the operator, why each of the other pull requests is not watched."""
    not_watched = []
    for pr in prs:
        if pr.state != "open":
            not_watched.append(not_watched_again(pr.key, pr.state))
        elif blocker := write_blocker(state, chat, pr):
            not_watched.append(plain_words(blocker))
        else:
            chat = arm_opened(state, chat, pr, now) if pr.by_drew else start_work_on(chat, pr, now)
    for watch in reversed(chat.watches):
        chat = with_work_in(chat, watch.repo, branch=watch.branch)
    if chat.watches:
        return chat, not_watched
    return replace(chat, state="done" if now - last_message_at >= config.chat_idle_s else "active"), not_watched
