"""Whether a turn's session is likely to be resumed after a pause, which is when the one-hour prompt cache pays."""

from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread


def expects_follow_up(chat: Chat, run: Running) -> bool:
    if run.workspace_use == "copy":
        # Its session is thrown away.
        return False
    if run.capability == "write" or chat.watches:
        # Checks and review bots answer a push in minutes, and the next event waits out a cooldown.
        return True
    if all(message.routine for message in run.messages):
        return False
    # People in Slack reply in minutes. A first command on GitHub or at a terminal is usually the only one.
    return isinstance(chat.origin, SlackThread) or run.resume
