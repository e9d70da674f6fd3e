"""The router's table: what a message, and the pull requests that it names, do to a chat."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.arming import PrFacts, obstacle, rival, take_on, unusable
from drew.chat import Chat, Message, say
from drew.config import Config
from drew.intake import enqueue
from drew.spend import raised_by_reply
from drew.state import State
from drew.wording import prs as wording


class Reading(Struct, frozen=True):
    """What a message asks for. `prs` are those that it names or, if `inherited`, those that its chat started on."""

    is_request: bool = False
    prs: tuple[PrFacts, ...] = ()
    inherited: bool = False
    cost_usd: float = 0


def repo_for(reading: Reading, default: str, config: Config) -> str:
    named = (config.find_repo(pr.link.repo) for pr in reading.prs)
    return next((repo.name for repo in named if repo), default)


def apply(state: State, chat: Chat, message: Message, reading: Reading, config: Config) -> Chat | str:
    """The chat with the message queued, or the only reply when the message gets no chat."""
    is_new = chat.id not in state.chats and not chat.turns
    profile = config.profile(chat.profile)
    if reading.is_request and message.may_write and profile.max_capability == "write":
        chat, lines, elsewhere = _for_write(state, chat, reading, message.at)
        if is_new and elsewhere:
            return "\n".join(lines)
    else:
        chat, lines = _for_read(chat, reading.prs)
        if reading.is_request and profile.max_capability == "write":
            lines.append(wording.not_a_writer(message.author))
    if profile.capability == "write" and message.may_write and is_new:
        chat = replace(chat, capability="write")
    if is_new or not chat.started_on:
        ours = (pr.link.number for pr in reading.prs if pr.link.repo == chat.repo.lower() and pr.state != "unknown")
        chat = replace(chat, started_on=tuple(ours))
    chat = raised_by_reply(say(chat, "\n".join(lines)) if lines else chat, message.author, config)
    return enqueue(chat, message)


def _for_read(chat: Chat, prs: Sequence[PrFacts]) -> tuple[Chat, list[str]]:
    readable = [pr for pr in prs if not unusable(chat, pr)]
    if readable and chat.capability == "read":
        chat = replace(chat, branch=_checkout_of(readable[0]))
    return chat, [line for pr in prs if (line := unusable(chat, pr))]


def _for_write(state: State, chat: Chat, reading: Reading, now: float) -> tuple[Chat, list[str], bool]:
    """The last value says that all the work asked for is another chat's."""
    lines = [line for pr in reading.prs if (line := obstacle(state, chat, pr))]
    usable = [pr for pr in reading.prs if not obstacle(state, chat, pr)]
    for pr in usable:
        chat = take_on(chat, pr, now)
    if usable:
        return replace(chat, branch=_checkout_of(usable[0])), lines, False
    if any(not unusable(chat, pr) and rival(state, chat, pr) for pr in reading.prs):
        return chat, lines, True
    # "Fix it" on a fork's PR still gets a branch under drew/. While GitHub is away it gets nothing.
    if not reading.prs or (reading.inherited and all(pr.state != "unreachable" for pr in reading.prs)):
        chat = replace(chat, capability="write")
    return chat, lines, False


def _checkout_of(pr: PrFacts) -> str:
    return pr.branch if pr.state == "open" else ""
