"""One table of actions. The keys, the footer, the help and the command palette all come from it."""

from dataclasses import dataclass
from typing import Literal

from drew.model.chat import Chat
from drew.model.prs.watch import Watch
from drew.model.routines.routine import RoutineId


@dataclass(frozen=True)
class Action:
    key: str
    name: str
    label: str
    help: str
    needs: Literal["", "chat", "work", "watch", "link", "choices", "routine", "schedule"] = ""
    changes_state: bool = False
    in_footer: bool = False


@dataclass(frozen=True)
class Selection:
    chat: Chat | None = None
    watch: Watch | None = None
    routine: RoutineId | None = None

    @property
    def thread_link(self) -> str:
        return self.chat.origin.link if self.chat else ""

    @property
    def pr_link(self) -> str:
        if self.watch:
            return self.watch.url
        return self.chat.watches[0].url if self.chat and self.chat.watches else ""

    @property
    def link(self) -> str:
        return self.pr_link if self.watch else (self.thread_link or self.pr_link)

    def allows(self, action: Action) -> bool:
        match action.needs:
            case "":
                return True
            case "work":
                return bool(self.chat and (self.chat.run or self.chat.pending))
            case "watch":
                return bool(self.chat and self.chat.watches)
            case "choices":
                return bool(self.chat and self.chat.question and self.chat.question.ask.choices)
            case "routine":
                return self.routine is not None
            case "schedule":
                return self.routine is not None and self.routine.kind == "schedule"
            case "link":
                return bool(self.link)
        return self.chat is not None


ACTIONS = (
    Action("question_mark", "help", "Help", "Show every key", in_footer=True),
    Action("1", "show('chats')", "Chats", "Go to the chats"),
    Action("2", "show('watches')", "Watches", "Go to the watch board"),
    Action("3", "show('spend')", "Spend", "Go to spend"),
    Action("4", "show('health')", "Health", "Go to health"),
    Action("5", "show('schedules')", "Schedules", "Go to schedules and triggers"),
    Action("6", "show('report')", "Report", "Go to the report: what was merged, and its cost"),
    Action(
        "P",
        "pause_routine",
        "Pause/resume",
        "Pause or resume this schedule or trigger",
        "routine",
        changes_state=True,
        in_footer=True,
    ),
    Action("R", "run_now", "Run now", "Run this schedule now", "schedule", changes_state=True, in_footer=True),
    Action("r", "reply", "Reply", "Send a turn to this chat", "chat", changes_state=True, in_footer=True),
    Action("A", "answer", "Answer", "Pick a choice of the question", "choices", changes_state=True, in_footer=True),
    Action("n", "new_chat", "New", "Start a local chat", changes_state=True, in_footer=True),
    Action(
        "s", "stop", "Stop", "Stop this chat's turn, and drop what waits", "work", changes_state=True, in_footer=True
    ),
    Action(
        "w", "stop_watching", "Stop watching", "Drop this watch, or all of this chat's", "watch", changes_state=True
    ),
    Action("x", "cancel", "Cancel", "Stop this chat, drop its watches and close it", "chat", changes_state=True),
    Action("c", "raise_cap", "Raise cap", "Raise this chat's spend cap", "chat", changes_state=True),
    Action("C", "raise_daily_cap", "Raise today's cap", "Raise today's spend cap", changes_state=True),
    Action("p", "pause", "Pause or resume", "Start no new turn, or end the pause", changes_state=True),
    Action("y", "copy_id", "Copy id", "Copy this chat's id", "chat"),
    Action("Y", "copy_link", "Copy link", "Copy the link to this thread or pull request", "link"),
    Action("o", "open", "Open", "Open this thread, or this watch's pull request", "link"),
    Action("O", "open_pr", "Open PR", "Open this chat's pull request", "watch"),
    Action("q", "quit", "Quit", "Quit. The engine keeps running.", in_footer=True),
)

MOVES = (
    ("↑ ↓ j k", "Move, or scroll"),
    ("g G", "First and last. In a chat, G follows it live."),
    ("enter, click", "Open a chat, or expand a tool call"),
    ("tab", "In a chat: go to the next tool call"),
    ("[ ]", "In a chat: earlier and later pages"),
    ("f", "In a chat: follow, or stop following"),
    ("/", "Filter the list"),
    ("S  a", "Sort the chats; show the done ones too"),
    ("b  d", "In the report: change the grouping; the period"),
    ("esc", "Back, or clear the filter"),
    ("ctrl+p", "Command palette, and themes"),
)
