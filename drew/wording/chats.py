"""Replies to messages and commands."""

from collections.abc import Sequence

from drew.chat import Chat, Wait
from drew.mrkdwn import escape
from drew.people import Standing
from drew.text import count, duration, one_line, usd
from drew.watch import Watch
from drew.wording.people import mention
from drew.wording.prs import pr_link

MAX_PENDING = 100

HELP = """*I'm DREW, a Claude Code session that lives in this thread.* Mention me with:
• a question, with or without a pull request link: I read the code and answer
• a pull request link: I review it, push fixes, and watch it until it can merge
• a change to make: I open a pull request, and watch that

Commands, each as a whole message:
• `stop` ends the running turn and drops waiting messages
• `stop watching` drops every watch, and `stop watching #12` that one
• `cancel` does both, and closes this chat
• `status` shows the watches, the spend and what is running"""

NO_CHAT = "There is no chat in this thread yet. Mention me with a question or a request to start one."
TOO_MANY_PENDING = (
    f"{MAX_PENDING} messages are already waiting here, so I did not take this one. "
    "Send it again after my next answer, or say `stop` to drop them."
)
DROPPED_UNSTARTED = "Dropped a message that was still waiting to start."
LATE_STOP = "This `stop` reached me only after newer work had started, so I left that running. Say it again to stop it."


def not_allowed(user: str, standing: Standing) -> str:
    if standing == "unknown":
        return f"{mention(user)} Slack would not tell me who you are, so I can't take this. Ask whoever runs DREW."
    return f"{mention(user)} I only take requests from full members of this workspace. Ask one of them to mention me."


def stopped(was_running: bool, dropped: int) -> str:
    lead = "Stopped." if was_running else "Nothing was running."
    return lead + _dropped(dropped)


def cancelled(dropped: int, watches: Sequence[Watch]) -> str:
    unwatched = f" Stopped watching {', '.join(map(pr_link, watches))}." if watches else ""
    return f"Cancelled.{_dropped(dropped)}{unwatched} This chat is closed; mention me to open it again."


def _dropped(number: int) -> str:
    return f" Dropped {count(number, 'waiting message')}." if number else ""


def waiting(reason: Wait, chat: Chat) -> str:
    match reason:
        case "pause":
            return "The operator has paused DREW. This is queued and starts when they resume it."
        case "daily_cap":
            return "DREW has reached its daily spend cap. This is queued until midnight, or until it is raised."
        case "disk":
            return "DREW's disk is full. This is queued and starts when there is room again."
        case "cap":
            return f"This chat is at its spend cap. This is queued until {mention(chat.requester)} replies to raise it."
    return "All my turn slots are busy. This is queued and starts as soon as one is free."


def capped(chat: Chat, step_usd: float) -> str:
    spent = f"{usd(chat.spend_usd, chat.spend_estimated)} of its {usd(chat.cap_usd)} cap"
    advice = f"Reply to allow {usd(step_usd)} more."
    return f"{mention(chat.requester)} this chat has spent {spent}, so I have stopped. {advice}"


def cap_raised(chat: Chat) -> str:
    return f"This chat's spend cap is now {usd(chat.cap_usd)}."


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
            *(f"• {pr_link(watch)} {watch.reason or 'has not been read yet'}" for watch in chat.watches),
            f"Spent {usd(chat.spend_usd, chat.spend_estimated)} of {usd(chat.cap_usd)}",
        ]
    )
