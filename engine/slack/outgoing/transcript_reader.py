"""What a running turn is doing, read from its transcript as that grows."""

from pathlib import Path

from drew.claude.stream import SettingUp, parse_event
from drew.claude.task_list import TASK_TOOLS, Task, TaskList
from drew.claude.tool_line import tool_calls, tool_line
from drew.text import one_line

# A long transcript is read in steps, so that none holds up the engine.
_BYTES_A_STEP = 2**20


class TranscriptReader:
    """Parses each line once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.current_tool = ""
        self._task_list = TaskList()
        self._offset = 0

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self._task_list.tasks

    def read_on(self) -> bool:
        """Whether it has reached the end."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            lines = file.readlines(_BYTES_A_STEP)
        for line in lines:
            if not line.endswith(b"\n"):
                return True  # The rest of it is still being written.
            self._offset += len(line)
            self._task_list.read(event := parse_event(line))
            if isinstance(event, SettingUp):
                self.current_tool = one_line(event.doing, 120)
            for call in tool_calls(event):
                self.current_tool = "" if call.name in TASK_TOOLS else tool_line(call)
        return sum(map(len, lines)) < _BYTES_A_STEP
