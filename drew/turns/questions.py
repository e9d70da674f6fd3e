"""A chat's question: how a turn opens one, and how it closes."""

import re

from msgspec.structs import replace

from drew.model.access import allows
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread
from drew.model.message import OPERATOR, Message, github_login
from drew.model.posts.turns import Answer
from drew.model.question import Ask, Closing, Question
from drew.text import without_code
from drew.wording.turns.questions import as_markdown


def question_of(chat: Chat, run: Running, answer: str, now: float) -> Question | None:
    """What an answered turn asks, with the tool or in plain words."""
    if run.is_stopping or not (run.ask or _mentions_requester(chat, answer)):
        return None
    from_people = [message for message in run.messages if not message.cause]
    is_from_non_writer = any(not message.may_write for message in from_people)
    needs_writer = allows(run.capability, "comment")
    place = next((message.reply_to for message in from_people), None)
    people = [chat.requester, *(message.author for message in from_people)]
    if run.ask and (is_from_non_writer or place):
        people = people[1:]
    elif run.ask and needs_writer and chat.sponsors and chat.requester not in chat.sponsors:
        # A bystander began the chat, and could not answer.
        people = [*people[1:], *chat.sponsors]
    return Question(
        turn=run.number,
        ask=run.ask or Ask(),
        people=tuple(dict.fromkeys(people)),
        asked_at=now,
        place=place or (chat.origin.place if isinstance(chat.origin, GitHubThread) else None),
        needs_writer=needs_writer,
        is_from_non_writer=is_from_non_writer,
        to_review=tuple(key for message in from_people for key in message.to_review),
        wants_no_push=any(message.wants_no_push for message in from_people),
    )


def _mentions_requester(chat: Chat, answer: str) -> bool:
    """A mention in code does not count."""
    if chat.pending or chat.requester == OPERATOR:
        return False
    login = github_login(chat.requester)
    mention = rf"(?i)(?<![a-z0-9])@{re.escape(login)}(?![\w/-])" if login else rf"<@{re.escape(chat.requester)}[|>]"
    return bool(re.search(mention, without_code(answer)))


def can_open(chat: Chat, question: Question) -> bool:
    """A bystander's turn cannot displace what a writer has been asked."""
    return not (chat.question and chat.question.needs_writer and question.is_from_non_writer)


def post_for(question: Question) -> Answer:
    person = question.people[0]
    login = github_login(person)
    mention = "" if person == OPERATOR else f"@{login}" if login else f"<@{person}>"
    return Answer(question.turn, as_markdown(question.ask, mention), (person,), question.ask)


def opened(chat: Chat, question: Question) -> Chat:
    chat = retired(chat)
    return replace(chat, questions=(*chat.questions, question), needs_person=True)


def closed(chat: Chat, closing: Closing) -> Chat:
    """The question is kept while Slack has its buttons, or may yet get them."""
    question = chat.question
    if question is None:
        return chat
    others = tuple(other for other in chat.questions if other is not question)
    kept = (replace(question, closing=closing, lost_click=None),) if chat.may_show_buttons(question) else ()
    return replace(chat, questions=(*others, *kept), needs_person=False)


def retired(chat: Chat) -> Chat:
    return closed(chat, Closing("retired"))


def is_left_open_by(chat: Chat, messages: tuple[Message, ...]) -> bool:
    question = chat.question
    return bool(question and question.needs_writer) and not any(one.may_write or one.cause for one in messages)


def before_newer_turn(chat: Chat, messages: tuple[Message, ...]) -> Chat:
    """After an event the choices may be out of date. The person is still awaited, and may answer in words."""
    question = chat.question
    if question is None or is_left_open_by(chat, messages):
        return chat
    if not all(message.cause for message in messages):
        return retired(chat)
    return opened(chat, replace(question, ask=Ask(question.ask.text))) if question.ask.choices else chat
