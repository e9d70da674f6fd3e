"""Words about the agent's questions, for people and for the agent."""

from typing import Literal

from drew.model.message import OPERATOR
from drew.model.question import Ask, Closing, Question
from drew.text import quote
from drew.wording.text import Text, mention

ClickRefusal = Literal["answered", "retired", "not_a_member", "not_a_writer", "not_served", "full"]

ASKED = (
    "The question is posted when your turn ends, after what you have written. Do nothing more, and do not repeat it. "
    "The answer comes as your next message. A subagent must tell the main agent that it has asked."
)
ALREADY_ASKED = "This was NOT asked, because a turn has one question. Ask it after the first has been answered."
EMPTY_QUESTION = "The question is empty."
UNCLEAR_CHOICES = "Each choice needs words of its own. One is empty, or the same as another."
NO_LONGER_OPEN = "That question is no longer open."

CLICK_REFUSALS: dict[ClickRefusal, str] = {
    "answered": "This question has been answered already, so your click changed nothing.",
    "retired": f"{NO_LONGER_OPEN} Your click changed nothing. Mention me to go on.",
    "not_a_member": "I take answers only from full members of this workspace, so your click changed nothing.",
    "not_a_writer": "Only someone who may ask me for changes can answer this, so the question stays open.",
    "not_served": "I cannot work in this chat now, so your click changed nothing. Say `status` to me to see why.",
    "full": "Too many messages are waiting here, so your click changed nothing. Click again after my next answer.",
}


def as_markdown(ask: Ask, mention_of_person: str = "") -> str:
    """The mention has a line to itself if the question may open with a block, such as a list or a fence."""
    gap = " " if ask.text[0].isalnum() else "\n\n"
    choices = "\n".join(f"{number}. {choice}" for number, choice in enumerate(ask.choices, start=1))
    return f"{mention_of_person}{gap}{ask.text}\n\n{choices}".strip()


def how_to_answer_on_github(ask: Ask) -> str:
    number = "a number or " if ask.choices else ""
    return f"Reply here with {number}your own words. Anyone else with write access begins the reply with `/drew`."


def closing_words(ask: Ask, closing: Closing) -> Text:
    if closing.how == "retired":
        return "This question is no longer open."
    who = "The operator" if closing.by == OPERATOR else mention(closing.by)
    if closing.choice:
        return "✓ ", who, f" chose {closing.choice}: {ask.choices[closing.choice - 1]}"
    return "✓ ", who, " replied."


def for_agent(question: Question, choice: int) -> str:
    """What follows the message that answers the question."""
    if not question.ask.text:
        return ""
    asked = f"\n\n[DREW] This is the reply to your question:\n{quote(as_markdown(question.ask))}"
    if not choice:
        return asked
    return f"{asked}\n[DREW] They picked choice {choice}: {question.ask.choices[choice - 1]}"
