"""What a turn has to go without, and what the agent is told of it."""

from collections.abc import Sequence

from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import SlackThread


def has_earlier_messages(chat: Chat, run: Running) -> bool:
    """False if the turn's message began its thread, so that there is nothing for it to refer to."""
    is_first = isinstance(chat.origin, SlackThread) and chat.origin.id.thread_ts in (one.ref for one in run.messages)
    return not is_first


def with_gaps(header: str, lacks_thread: bool, undescribed_prs: Sequence[str]) -> str:
    lines = [header]
    if lacks_thread:
        lines.append(
            "[DREW] The thread could not be read, so you lack what people said in it. If the message refers to "
            "something that you do not have, do not guess: ask for it."
        )
    if undescribed_prs:
        numbers = ", ".join(undescribed_prs)
        lines.append(f"[DREW] GitHub gave no title, base or head for {numbers}. Look with `gh pr view`.")
    return "\n".join(lines)
