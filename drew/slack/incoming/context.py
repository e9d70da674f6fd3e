"""Which messages of a thread a turn is given as context, and how."""

from collections.abc import Collection, Iterable, Sequence

from drew.model.activity import Running
from drew.model.attachment import Attachment
from drew.model.chat import Chat
from drew.model.front_ends.slack import SlackMessage
from drew.model.message import Message
from drew.slack.incoming.alert_text import shortened, text_for_agent
from drew.slack.incoming.attachments import within_limits
from drew.slack.incoming.message import addresses, from_history, is_own
from drew.slack.incoming.people import Person
from drew.slack.outgoing.posts import CARD_ID, FOOTER, PROGRESS_ID, delivery_id
from drew.slack.threads import has_seen, thread_of
from drew.slack.values import Json
from drew.slack.wire import ts_order
from drew.turns.prompt.frame import Remark

_LEFT_OUT = Remark("Someone who is not a member of this workspace", "(left out)")


def heard_up_to(chat: Chat, run: Running) -> str:
    """A session that is resumed has heard the thread up to here. A new one has heard none of it."""
    return chat.session.heard_up_to if run.resume else ""


def unheard_or_asked(thread: Iterable[Json], chat: Chat, run: Running, drew_ids: Collection[str]) -> list[SlackMessage]:
    """The turn's own messages, and those that the session has not heard. A resumed one knows DREW's own posts."""
    asked, since = {message.ref for message in run.messages}, ts_order(heard_up_to(chat, run))
    spoken = (raw for raw in thread if not delivery_id(raw).startswith((PROGRESS_ID, CARD_ID)))
    messages = filter(None, (from_history(raw, thread_of(chat).id.channel) for raw in spoken))
    return [
        message
        for message in messages
        if message.ts in asked or (ts_order(message.ts) > since and not (run.resume and is_own(message, *drew_ids)))
    ]


def is_context(message: SlackMessage, author: Person, chat: Chat, run: Running, drew_ids: Collection[str]) -> bool:
    """A person's message to DREW is context only for a new session, and only after it has had its own turn."""
    if author.membership == "bot" or not addresses(message, *drew_ids):
        return True
    is_coming = any(message.ts == other.ref for other in (*run.messages, *chat.pending))
    return not run.resume and not is_coming and has_seen(chat, message.ts)


def remark_by(author: Person, text: str, files: Sequence[Attachment]) -> Remark:
    """What a guest or an outsider wrote never reaches the agent."""
    if author.membership not in ("member", "bot"):
        return _LEFT_OUT
    speaker = f"{author.name} (a bot)" if author.membership == "bot" else f"{author.name} <@{author.id}>"
    taken, left_out = within_limits(files)
    over_limits = "".join(f"\n[Attached, and over the limits for files: {file.name}]" for file in left_out)
    return Remark(speaker, text + over_limits, taken)


def bot_in_routine(author: Person, message: SlackMessage, text: str, run: Running) -> list[Remark]:
    """An alert that came quoted with the routine's prompt is not given again, unless it has been edited since."""
    alert = text_for_agent(message)
    if not any(one.routine and one.quoted.endswith(f"\n{alert}") for one in run.messages):
        return [remark_by(author, shortened(text), message.files)]
    return [remark_by(author, "(the alert that is quoted below)", message.files)] if message.files else []


def own_remark(text: str, files: tuple[Attachment, ...]) -> Remark:
    return Remark("DREW", FOOTER.sub("", text), files)


def late_previews(quoted: str, files: Sequence[Attachment], accepted: Message) -> list[Remark]:
    """Slack adds a link's preview, and a clip's transcript, to a message only after it has sent the message."""
    if not quoted or quoted == accepted.quoted:
        return []
    return [Remark("Shown with the message below", quoted, within_limits(files)[0])]
