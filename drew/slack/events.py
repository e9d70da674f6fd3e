"""What happens in Slack, and the rule for each."""

from collections.abc import Mapping

from msgspec import Struct

from drew.chats.admission import Arrival
from drew.chats.commands import Command
from drew.chats.my_work import Viewer, work_for_reply
from drew.chats.upkeep.restore import ChatFolder, with_folder_read
from drew.config.schema import Config
from drew.model.chat import Chat
from drew.model.front_ends.card import Card
from drew.model.front_ends.origin import Progress, ThreadId
from drew.model.front_ends.slack import SlackMessage
from drew.model.outbox import with_post_changed
from drew.model.posts.chats import NotTaken
from drew.model.posts.post import Post
from drew.model.state import State
from drew.model.turns.turn import TurnId
from drew.permissions.reach import channel_ids
from drew.prs.approval import approve
from drew.schedules.confirming import with_confirmed
from drew.slack.access import with_person_seen
from drew.slack.alerts import Alert, is_left_to_trigger, with_alert_triggers_begun
from drew.slack.channels import Found, with_channel_moved, with_found_channels
from drew.slack.incoming import inbox
from drew.slack.incoming.bots import Bot
from drew.slack.incoming.catch_up import with_channel_read, with_channels, with_direct_channel
from drew.slack.incoming.deletion import Deletion, withdraw
from drew.slack.incoming.operator import with_requests_overtaken
from drew.slack.incoming.people import Person, as_asker
from drew.slack.incoming.questions import with_click, without_closed
from drew.slack.outgoing.buttons import Clicked
from drew.slack.outgoing.card_messages import with_card, with_write_begun
from drew.slack.outgoing.delivery import with_part_sent, with_place_refused, with_post_refused
from drew.slack.outgoing.progress import stopped_by_button
from drew.slack.outgoing.proposals import ConfirmClick
from drew.slack.outgoing.strays import with_deleted_thread, without_deleted_thread
from drew.slack.recovery.restore import with_thread_compared
from drew.slack.recovery.shown import ShownThread
from drew.slack.threads import chat_in, offer_at, with_thread


class MessageHeard(Struct, frozen=True):
    """`archived` is its thread's chat, if that is in the archive."""

    message: SlackMessage
    archived: Chat | None


class MessageDelayed(Struct, frozen=True):
    """An outage keeps DREW from finding out who wrote it, and where."""

    message: SlackMessage
    cause: str


class MessageTurnedAway(Struct, frozen=True):
    message: SlackMessage
    reason: NotTaken


class AuthorIdentified(Struct, frozen=True):
    message: SlackMessage
    author: Person
    command: Command | None
    # Which bot the author is, if that could make the message an alert.
    bot: Bot | None = None


class WorkAskedFor(Struct, frozen=True):
    """A member has typed `status` where there is no chat."""

    message: SlackMessage
    viewer: Viewer


class MessageRouted(Struct, frozen=True):
    message: SlackMessage
    arrival: Arrival


class RoutingFailed(Struct, frozen=True):
    message: SlackMessage
    cause: str
    # False only if its author is known to be no writer.
    may_be_writers: bool = True


class StraysRemoved(Struct, frozen=True):
    thread_id: ThreadId


class MessagesDeleted(Struct, frozen=True):
    """`mention` is the deleted message, if it was addressed to DREW."""

    deletion: Deletion
    mention: SlackMessage | None = None


class OperatorOvertook(Struct, frozen=True):
    """The operator stops or cancels the chat, and requests for it may still be in the inbox."""

    chat_id: str


class PartSent(Struct, frozen=True):
    post: Post
    ts: str


class PostRefused(Struct, frozen=True):
    """Its next part cannot be sent as it is."""

    thread_id: ThreadId
    post: Post
    error: str


class PlaceRefused(Struct, frozen=True):
    """No post can be sent in the thread."""

    thread_id: ThreadId
    post: Post
    error: str


class FileUploaded(Struct, frozen=True):
    chat_id: str
    post_id: str
    upload_id: str


class UploadFailed(Struct, frozen=True):
    chat_id: str
    post_id: str
    cause: str


class ThreadCompared(Struct, frozen=True):
    """`lost` is the chat that the thread shows, and its folder, if the ledger has no chat for the thread."""

    shown: ShownThread
    lost: tuple[Chat, ChatFolder] | None = None


class ProgressChanged(Struct, frozen=True):
    chat_id: str
    progress: Progress | None


class CardWriteBegun(Struct, frozen=True):
    chat_id: str
    card: Card


class CardChanged(Struct, frozen=True):
    chat_id: str
    card: Card


class StopClicked(Struct, frozen=True):
    turn: TurnId
    person: Person


class ChoiceClicked(Struct, frozen=True):
    clicked: Clicked
    person: Person


class ConfirmClicked(Struct, frozen=True):
    click: ConfirmClick
    person: Person


class ButtonsRemoved(Struct, frozen=True):
    chat_id: str
    turn: int


class CheckMarkAdded(Struct, frozen=True):
    """By someone who may write."""

    channel: str
    ts: str
    user: str


class ChannelsFound(Struct, frozen=True):
    """A channel that is new to DREW is served from `since` on. With None, that is left to the engine."""

    found: Mapping[str, Found]
    since: float | None


class ChannelMoved(Struct, frozen=True):
    old: str
    new: str


class ChannelRead(Struct, frozen=True):
    channel: str
    newest_ts: str


class DirectChannelSeen(Struct, frozen=True):
    channel: str
    ts: str


_MessageEvent = (
    MessageHeard
    | MessageDelayed
    | MessageTurnedAway
    | AuthorIdentified
    | WorkAskedFor
    | MessageRouted
    | RoutingFailed
    | MessagesDeleted
)
_PostEvent = (
    PartSent | PostRefused | PlaceRefused | FileUploaded | UploadFailed | ProgressChanged | StopClicked | CheckMarkAdded
)
_ChannelEvent = ChannelsFound | ChannelMoved | ChannelRead | DirectChannelSeen
_CardEvent = CardWriteBegun | CardChanged
SlackEvent = (
    _MessageEvent
    | _CardEvent
    | _PostEvent
    | _ChannelEvent
    | ThreadCompared
    | OperatorOvertook
    | ChoiceClicked
    | ConfirmClicked
    | ButtonsRemoved
    | StraysRemoved
)


def apply_slack_event(state: State, event: SlackEvent, config: Config, now: float) -> State:
    if isinstance(event, _MessageEvent):
        return _apply_to_message(state, event, config, now)
    if isinstance(event, _PostEvent):
        return _apply_to_post(state, event, now)
    if isinstance(event, _CardEvent):
        return _apply_to_card(state, event)
    if isinstance(event, _ChannelEvent):
        return _apply_to_channel(state, event, config, now)
    if isinstance(event, ChoiceClicked):
        return with_click(state, event.clicked, event.person, config, now)
    if isinstance(event, ConfirmClicked):
        state, click = with_person_seen(state, event.person), event.click
        return with_confirmed(state, click.proposal, click.thread_id, as_asker(event.person, config), config, now)
    if isinstance(event, ButtonsRemoved):
        return state.with_chat(without_closed(state.chats[event.chat_id], event.turn))
    if isinstance(event, StraysRemoved):
        return without_deleted_thread(state, event.thread_id)
    if isinstance(event, OperatorOvertook):
        return with_requests_overtaken(state, event.chat_id)
    if event.lost and not chat_in(state, event.shown.id):
        state = with_folder_read(state, *event.lost)
    return with_thread_compared(state, event.shown)


def _apply_to_message(state: State, event: _MessageEvent, config: Config, now: float) -> State:
    match event:
        case MessageHeard():
            return inbox.with_heard(state, event.message, event.archived)
        case MessagesDeleted():
            if event.deletion.whole_thread:
                state = with_deleted_thread(state, event.deletion.thread_id, now)
            # Slack may yet send the deleted message itself, late or again.
            return withdraw(inbox.reply_only(state, event.mention, None) if event.mention else state, event.deletion)
        case MessageRouted():
            return inbox.with_routed(state, event.message, event.arrival, config)
        case _ if not inbox.is_waiting(state, event.message):
            # It was deleted, or overtaken by a `stop`, while Slack or the router was asked about it.
            return state
        case MessageDelayed():
            return inbox.with_delayed(state, event.message, event.cause, now)
        case MessageTurnedAway():
            return inbox.turn_away(state, event.message, event.reason, now)
        case AuthorIdentified(bot=Bot() as bot) if is_left_to_trigger(state, config, Alert(event.message, bot)):
            return inbox.reply_only(state, event.message, None)
        case AuthorIdentified():
            return inbox.screened(state, event.message, event.author, event.command, config, now)
        case WorkAskedFor():
            work = work_for_reply(state, event.viewer, event.message.channel, config)
            return inbox.reply_only(state, event.message, work)
        case RoutingFailed():
            return inbox.with_failed(state, event.message, event.cause, event.may_be_writers)


def _apply_to_post(state: State, event: _PostEvent, now: float) -> State:
    match event:
        case PartSent():
            return with_part_sent(state, event.post, event.ts)
        case PostRefused():
            return with_post_refused(state, event.thread_id, event.post, event.error)
        case PlaceRefused():
            return with_place_refused(state, event.thread_id, event.post, event.error, now)
        case FileUploaded():
            return state.with_chat(
                with_post_changed(state.chats[event.chat_id], event.post_id, upload_id=event.upload_id)
            )
        case UploadFailed():
            return state.with_chat(
                with_post_changed(state.chats[event.chat_id], event.post_id, upload_error=event.cause)
            )
        case ProgressChanged():
            return state.with_chat(with_thread(state.chats[event.chat_id], progress=event.progress))
        case StopClicked():
            return stopped_by_button(state, event.turn, event.person, now)
        case CheckMarkAdded():
            offer = offer_at(state, event.channel, event.ts)
            return state.with_chat(approve(*offer, event.user, now)) if offer else state


def _apply_to_card(state: State, event: _CardEvent) -> State:
    if (chat := state.chats.get(event.chat_id)) is None:
        return state
    change = with_write_begun if isinstance(event, CardWriteBegun) else with_card
    return state.with_chat(change(chat, event.card))


def _apply_to_channel(state: State, event: _ChannelEvent, config: Config, now: float) -> State:
    match event:
        case ChannelsFound():
            state = with_alert_triggers_begun(with_found_channels(state, event.found), config, now)
            if event.since is None:
                return state
            dms = bool(config.slack and config.slack.dms)
            return with_channels(state, channel_ids(state, config.slack_channels()), event.since, dms)
        case ChannelMoved():
            return with_channel_moved(state, event.old, event.new)
        case ChannelRead():
            return (
                with_channel_read(state, event.channel, event.newest_ts) if event.channel in state.channels else state
            )
        case DirectChannelSeen():
            return with_direct_channel(state, event.channel, event.ts)
