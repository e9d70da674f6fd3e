"""Turns, one after another. Old widgets are pruned, so following a long turn takes no more memory than a short one."""

from collections import deque
from collections.abc import Sequence

from markdown_it import MarkdownIt
from rich.markdown import Markdown
from rich.text import Text
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from drew.claude.stream import Assistant, Block, Event, User, parse_event
from drew.claude.task_list import TaskList
from drew.control.protocol import Notice, TurnBegins, TurnEvent
from drew.model.message import Message
from drew.model.turns.turn import TurnRecord
from drew.text import duration, printable, usd
from drew.wording.turns.tasks import task_lines
from tui.colours import tinted
from tui.widgets.tool_call import ToolCall, clipped

MOST_WIDGETS = 100
_FLUSH_S = 0.03
# With HTML on, rich would drop `List<T>` and `<@U1>` from the text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])

# A turn's number, and a line of its transcript.
Place = tuple[int, int]


class Conversation(VerticalScroll):
    BINDINGS = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._shown: deque[tuple[Place, Widget]] = deque()
        self._unmounted: deque[tuple[Place, Widget]] = deque(maxlen=MOST_WIDGETS)
        self._gaps: set[Place] = set()
        self._open_calls: dict[str, ToolCall] = {}
        # None if the view lacks the start of the turn, without which the list would be wrong.
        self._task_list: TaskList | None = None
        self._tasks_shown: Static | None = None

    @property
    def earliest(self) -> Place | None:
        """The earliest place from which the view has every event, with no gap."""
        places = [place for place, _ in (*self._shown, *self._unmounted)]
        if not places:
            return None
        return max([places[0], *self._gaps.intersection(places)])

    async def clear(self) -> None:
        for collection in (self._shown, self._unmounted, self._gaps, self._open_calls):
            collection.clear()
        await self.remove_children()

    def take(self, turn: int, notice: Notice) -> None:
        match notice:
            case TurnBegins():
                self._begin(turn, notice.messages, notice.first_index)
            case TurnEvent():
                match event := parse_event(bytes(notice.event)):
                    case Assistant() if event.from_model:
                        for block in event.message.blocks:
                            self._add_block((turn, notice.index), block)
                    case User():
                        for block in event.message.blocks:
                            if call := self._open_calls.pop(block.tool_use_id, None):
                                call.finish(block.output, bool(block.is_error))
                self._follow_tasks((turn, notice.index), event)

    def _follow_tasks(self, place: Place, event: Event | None) -> None:
        """The list is shown once, where it last changed."""
        if self._task_list is None:
            return
        before = self._task_list.tasks
        self._task_list.read(event)
        if self._task_list.tasks != before:
            if self._tasks_shown:
                self._tasks_shown.display = False
            lines = printable("\n".join(task_lines(self._task_list.tasks)))
            self._tasks_shown = Static(Text(lines), classes="said")
            self._add(place, self._tasks_shown)

    def _begin(self, turn: int, messages: Sequence[Message], first_index: int) -> None:
        place = turn, first_index
        self._task_list, self._tasks_shown = None if first_index else TaskList(), None
        self._add(place, Static(f"Turn {turn}", classes="turn"))
        for message in messages:
            author = tinted(self.app, message.author_name or message.author, "primary", bold=True)
            quoted = tinted(self.app, f"\n{clipped(message.quoted)}" if message.quoted else "", "muted")
            self._add(
                place, Static(Text.assemble(author, "\n", printable(clipped(message.text)), quoted), classes="message")
            )
        if first_index:
            self._gaps.add(place)
            self._add(place, Static(Text(self._about_earlier(first_index)), classes="note"))

    def _about_earlier(self, events: int) -> str:
        return f"{events:,} earlier events: press ["

    def _add_block(self, place: Place, block: Block) -> None:
        if block.type == "tool_use":
            self._open_calls[block.id] = call = ToolCall(block)
            self._add(place, call)
        elif block.text.strip():
            markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark", inline_code_theme="ansi_dark")
            markdown.parsed = _PARSER.parse(printable(clipped(block.text)))
            self._add(place, Static(markdown, classes="said"))

    def end(self, record: TurnRecord) -> None:
        place = record.number, 2**62
        for call in self._open_calls.values():
            call.abandon()
        self._open_calls.clear()
        lines = [
            tinted(self.app, f"⊘ refused ({one.rule}): {one.reason}", "error") for one in dict.fromkeys(record.refusals)
        ]
        if record.result == "failed":
            lines.append(tinted(self.app, f"✗ {record.reply}", "error"))
        took, cost = duration(record.ended_at - record.started_at), usd(record.cost_usd, record.cost_estimated)
        lines.append(tinted(self.app, f"{record.result} · {record.capability} · {took} · {cost}", "muted"))
        self._add(place, Static(Text("\n").join(lines), classes="outcome"))

    def note(self, turn: int, text: str) -> None:
        self._add((turn, 0), Static(Text(printable(text)), classes="note"))

    def _add(self, place: Place, widget: Widget) -> None:
        if not self._unmounted:
            self.set_timer(_FLUSH_S, self._flush)
        self._unmounted.append((place, widget))

    async def _flush(self) -> None:
        """One layout for a whole burst."""
        fresh = [widget for _, widget in self._unmounted]
        self._shown += self._unmounted
        self._unmounted.clear()
        pruned = []
        while len(self._shown) > MOST_WIDGETS:
            _, oldest = self._shown.popleft()
            pruned.append(oldest)
        with self.app.batch_update():
            await self.remove_children(pruned)
            await self.mount_all(fresh)
