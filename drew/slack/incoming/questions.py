"""Answers to the agent's question in Slack: a click, or a reply with no mention."""

from collections.abc import Sequence

from msgspec.structs import replace

from drew.chats.admission import Arrival, NewChat, admit
from drew.chats.inbox import is_full
from drew.chats.intent import Intent
from drew.config.schema import Config
from drew.model.chat import Chat, with_question
from drew.model.front_ends.slack import SlackMessage
from drew.model.message import Message
from drew.model.outbox import watched_numbers
from drew.model.question import Question
from drew.model.state import State
from drew.permissions.in_force import suspension_of
from drew.slack.access import with_person_seen
from drew.slack.incoming.message import addresses
from drew.slack.incoming.people import Person, is_writer
from drew.slack.mrkdwn.render import render
from drew.slack.outgoing.buttons import Clicked, closing_block, has_buttons_of
from drew.slack.outgoing.layout import Shown, sections
from drew.slack.outgoing.posts import Part, part_showing, to_mrkdwn
from drew.slack.threads import chat_in, slack_chats, thread_of, with_thread
from drew.slack.values import Json
from drew.slack.wire import mentioned, position_of, ts_order
from drew.text import own_words
from drew.turns.questions import post_for
from drew.wording.turns.questions import ClickRefusal, closing_words


def is_awaited_reply(state: State, message: SlackMessage, drew_ids: Sequence[str]) -> bool:
    """Whether a message that does not mention DREW is the answer to its question."""
    chat = chat_in(state, message.thread_id)
    question = chat.question if chat else None
    if question is None or message.user not in question.people:
        return False
    if not question.ref or ts_order(message.ts) <= ts_order(question.ref):
        return False
    words = own_words(message.text)
    is_for_others = bool(mentioned(words)) or any(f"<!{kind}" in words for kind in ("subteam", "here", "channel"))
    waiting = (one for one in state.inbox if one.thread_id == message.thread_id and one.user == message.user)
    return not is_for_others and all(addresses(one, *drew_ids) for one in waiting)


def click_refusal(state: State, clicked: Clicked, person: Person, config: Config) -> ClickRefusal | None:
    chat = chat_in(state, clicked.thread_id)
    if person.membership != "member":
        return "not_a_member"
    if chat is None or chat.id != clicked.chat_id:
        return "retired"
    if clicked.ts in thread_of(chat).accepted:
        return "answered"
    question = chat.question
    if question is None or question.turn != clicked.turn or clicked.click.choice > len(question.ask.choices):
        return "retired"
    if suspension_of(state, chat, config):
        return "not_served"
    if question.needs_writer and not is_writer(person, config):
        return "not_a_writer"
    return "full" if is_full(chat) else None


def with_click(state: State, clicked: Clicked, person: Person, config: Config, now: float) -> State:
    """A click is the choice's number, said by that person. It has the ts of the question, and so counts only once."""
    chat = chat_in(state, clicked.thread_id)
    if click_refusal(state, clicked, person, config):
        lost = chat and chat.question
        return state.with_chat(with_question(chat, lost, lost_click=None)) if chat and lost else state
    assert chat
    assert chat.question
    state = with_person_seen(state, person)
    message = Message(
        id=f"{clicked.thread_id.channel}:{clicked.ts}",
        author=person.id,
        author_name=person.name,
        text=str(clicked.click.choice),
        ref=clicked.ts,
        position=position_of(clicked.at_ts),
        at=now,
        may_write=is_writer(person, config),
    )
    same = NewChat(id=chat.id, origin=chat.origin, profile=chat.profile, repo=chat.repo)
    chat = with_thread(
        with_question(chat, chat.question, ref=clicked.ts), accepted=(*thread_of(chat).accepted, clicked.ts)
    )
    admitted = admit(state, chat, Arrival(message=message, intent=Intent(), new_chat=same, is_click=True), config)
    assert isinstance(admitted, Chat)
    return state.with_chat(admitted)


def next_to_tend(chat: Chat) -> Question | None:
    """One whose buttons are to go, or whose click is to be taken again."""
    return next((one for one in chat.questions if one.lost_click or (one.closing and not chat.is_unsent(one))), None)


def chats_to_tend(state: State) -> list[str]:
    return [chat.id for chat, _ in slack_chats(state) if chat.questions and next_to_tend(chat)]


def unrecorded_posts(chat: Chat, question: Question, thread: Sequence[Json]) -> list[str]:
    """The ts of each message that shows the question, though the ledger never learnt that Slack took it."""
    known = {one.ref for one in chat.questions}
    return [one["ts"] for one in thread if one["ts"] not in known and has_buttons_of(one, chat.id, question.turn)]


def without_closed(chat: Chat, turn: int) -> Chat:
    kept = (one for one in chat.questions if not (one.closing and one.turn == turn))
    return replace(chat, questions=tuple(replace(one, lost_click=None) if one.turn == turn else one for one in kept))


def closed_part(chat: Chat, question: Question) -> Part:
    """What the question's last message is edited to."""
    assert question.closing
    post = post_for(question)
    asked = render(post.markdown, post.may_ping)[-1]
    outcome = to_mrkdwn(closing_words(question.ask, question.closing))
    shown = Shown(f"{asked}\n{outcome}", blocks=(*sections(asked), closing_block(outcome, question.closing)))
    return part_showing("", shown, chat.id, watched_numbers(chat))
