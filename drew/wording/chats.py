"""Replies to messages and commands."""

from drew.chat import OPERATOR, Chat, Wait
from drew.mrkdwn import escape
from drew.people import Standing
from drew.text import count, duration, one_line, usd

MAX_PENDING = 100

HELP = """*I'm DREW, a Claude Code session that lives in this thread.* Mention me with:
• a question about the code, and I read the repository and answer

Commands, each as a whole message:
• `stop` ends the running turn and drops waiting messages
• `cancel` also closes this chat
• `status` shows what is running and what it has cost"""

NO_CHAT = "There is no chat in this thread yet. Mention me with a question or a request to start one."
TOO_MANY_PENDING = (
    f"{MAX_PENDING} messages are already waiting here, so I did not take this one. "
    "Send it again after my next answer, or say `stop` to drop them."
)
LATE_STOP = "This `stop` reached me only after newer work had started, so I left that running. Say it again to stop it."


def mention(user: str) -> str:
    return "Operator" if user == OPERATOR else f"<@{user}>"


def not_allowed(user: str, standing: Standing) -> str:
    if standing == "unknown":
        return f"{mention(user)} Slack would not tell me who you are, so I can't take this. Ask whoever runs DREW."
    return f"{mention(user)} I only take requests from full members of this workspace. Ask one of them to mention me."


def stopped(was_running: bool, dropped: int) -> str:
    lead = "Stopped." if was_running else "Nothing was running."
    return lead + _dropped(dropped)


def cancelled(dropped: int) -> str:
    return f"Cancelled.{_dropped(dropped)} This chat is closed; mention me to open it again."


def _dropped(number: int) -> str:
    return f" Dropped {count(number, 'waiting message')}." if number else ""


def waiting(reason: Wait, chat: Chat) -> str:
    return "All my turn slots are busy. This is queued and starts as soon as one is free."


def from_operator(text: str) -> str:
    return f"*The operator* wrote, from the terminal:\n> {escape(one_line(text, 500))}"


def by_operator(line: str) -> str:
    return f"{line} (By the operator.)"


def status(chat: Chat, now: float) -> str:
    doing = f"working for {duration(now - chat.run.claimed_at)}" if chat.run else "idle"
    queued = f", {count(len(chat.pending), 'message')} waiting" if chat.pending else ""
    return "\n".join(
        [
            f"*{'Closed' if chat.state == 'done' else doing.capitalize()}*{queued}",
            f"Chat `{chat.id}` on {escape(chat.repo)}, {chat.capability} access, {count(chat.turns, 'turn')}",
            f"Spent {usd(chat.spend_usd, chat.spend_estimated)} of {usd(chat.cap_usd)}",
        ]
    )
