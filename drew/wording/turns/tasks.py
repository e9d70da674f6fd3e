"""The agent's task list, in a few lines."""

from collections.abc import Sequence

from drew.claude.task_list import Task
from drew.text import one_line

_MOST_SHOWN = 8
_SHOWN_BEFORE_CURRENT = 2
_LONGEST_SUBJECT = 100
_MARKS = {"completed": "✓", "in_progress": "▸", "pending": "○"}


def task_lines(tasks: Sequence[Task]) -> list[str]:
    """Of a long list, those around the current task. The others are counted."""
    statuses = [task.status for task in tasks]
    current = next((statuses.index(one) for one in ("in_progress", "pending") if one in statuses), len(tasks))
    start = max(0, min(current - _SHOWN_BEFORE_CURRENT, len(tasks) - _MOST_SHOWN))
    end = start + _MOST_SHOWN
    shown = (f"{_MARKS[task.status]} {one_line(task.subject, _LONGEST_SUBJECT)}" for task in tasks[start:end])
    return [*_counted(tasks[:start], "earlier"), *shown, *_counted(tasks[end:], "more")]


def _counted(tasks: Sequence[Task], which: str) -> list[str]:
    done = sum(task.status == "completed" for task in tasks)
    return [f"… {len(tasks)} {which}" + (f", {done} done" if done else "")] if tasks else []
