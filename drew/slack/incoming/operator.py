"""The operator's `stop` and `cancel` also catch requests that are on their way from Slack to the chat."""

from drew.chats.commands import parse_command
from drew.model.front_ends.origin import SlackThread
from drew.model.posts.chats import NotTaken
from drew.model.state import State
from drew.slack.incoming.inbox import reply_only, waiting_in
from drew.slack.wire import mentioned, to_plain, without_mention


def with_requests_overtaken(state: State, chat_id: str) -> State:
    """A command that waits there is left to run."""
    chat = state.chats.get(chat_id)
    if chat is None or not isinstance(chat.origin, SlackThread):
        return state
    for message in waiting_in(state, chat.origin.id):
        if not parse_command(to_plain(without_mention(message.text, *mentioned(message.text)))):
            state = reply_only(state, message, NotTaken("overtaken"))
    return state
