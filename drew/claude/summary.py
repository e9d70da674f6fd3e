"""Reads a whole transcript for its answer, its cost and how it ended."""

from collections.abc import Iterable
from functools import reduce

from msgspec import Struct

from drew.claude.answer import Ending, Passage, join_blocks, join_cut
from drew.claude.stream import (
    Assistant,
    Body,
    Event,
    Given,
    Lifecycle,
    ModelUsage,
    Result,
    System,
    User,
    parse_event,
)
from drew.model.turns.usage import Usage

# Claude Code's prompt to the model has these words after an output limit, and after a stream that broke off.
_CONTINUE_PROMPT = "Resume directly"
_INTERRUPTED = "[Request interrupted by user"


class Summary(Struct, frozen=True):
    """What a transcript says about its turn."""

    session_opened: bool = False
    # A message that was refused, or that broke off before its first block was whole, does not count.
    model_answered: bool = False
    used_tools: bool = False
    # What the agent wrote, in order, without its subagents' text.
    passages: tuple[Passage, ...] = ()
    # Set if Claude Code was retrying a call when the transcript ended: the HTTP status, or 0 for a broken connection.
    retrying_status: int | None = None
    # A correction can give a turn several results. This is the one that says how the turn ended.
    result: Result | None = None
    reported_usd: float = 0
    reported_usage: tuple[Usage, ...] = ()
    # How many of the model's messages it holds, those to subagents included.
    model_messages: int = 0
    # A call failed or was cut. What Claude Code reports of such a call is its own guess.
    had_broken_call: bool = False
    # The ids of the corrections that the model saw and that a result accounts for, in order.
    taken: tuple[str, ...] = ()

    @property
    def closing_text(self) -> str:
        """The newest text, if no tool call followed it."""
        return self.passages[-1].text if self.passages and self.passages[-1].ending != "work" else ""


def summarise(lines: Iterable[bytes]) -> Summary:
    opened, builder = False, _PassageBuilder()
    retrying_status: int | None = None
    rounds = _Rounds()
    reported: list[tuple[str, ModelUsage]] = []
    message_ids: set[str] = set()
    had_broken_call = False
    for event in map(parse_event, lines):
        had_broken_call = had_broken_call or _tells_of_broken_call(event)
        match event:
            case System(subtype="init"):
                opened = True
            case System(subtype="api_retry"):
                retrying_status = event.error_status or 0
            case System(subtype="thinking_tokens"):
                retrying_status = None
            case Assistant(parent_tool_use_id=None) | User(parent_tool_use_id=None) if event.refused_message_id:
                builder.discard_message(event.refused_message_id)
            case Assistant() if event.from_model and not event.aborted:
                retrying_status = None
                message_ids.add(event.message.id)
                if event.parent_tool_use_id is None:
                    builder.add_message(event.message, rounds.ending_before_message())
                    rounds.add_message()
            case User(parent_tool_use_id=None):
                builder.add_prompt(event.message)
            case Given():
                rounds.add_correction(event)
            case Lifecycle(state="started"):
                rounds.start_correction()
            case Result():
                rounds.add_result(event)
                reported += event.model_usage_since_last_result.items()
    usage = tuple(
        Usage(
            model, used.input_tokens, used.output_tokens, used.cache_read_input_tokens, used.cache_creation_input_tokens
        )
        for model, used in reported
    )
    return Summary(
        session_opened=opened,
        model_answered=builder.model_answered,
        used_tools=builder.used_tools,
        passages=builder.passages(),
        retrying_status=retrying_status,
        result=rounds.result,
        reported_usd=sum(used.cost_usd for _, used in reported),
        reported_usage=usage,
        model_messages=len(message_ids),
        had_broken_call=had_broken_call,
        taken=tuple(dict.fromkeys(rounds.taken)),
    )


def _tells_of_broken_call(event: Event | None) -> bool:
    match event:
        case System():
            return event.subtype == "api_retry"
        case Assistant():
            return bool(event.aborted) or not event.from_model
        case User():
            return any(_CONTINUE_PROMPT in block.text for block in event.message.blocks)
        case Result():
            return event.is_error
    return False


class _Rounds:
    """Follows a turn's results. A correction that interrupts, or comes during the last model call, adds a round."""

    def __init__(self) -> None:
        self.result: Result | None = None
        self.taken: list[str] = []
        self._ids_by_line: dict[str, list[str]] = {}
        # These are in the session, and the model has said nothing since.
        self._unanswered: list[str] = []
        self._model_spoke = False
        # Set from a correction's new round until the model's first message in it: how the round before ended.
        self._previous_ending: Ending | None = None

    def add_correction(self, given: Given) -> None:
        if given.line_id:
            self._ids_by_line.setdefault(given.line_id, []).append(given.id)
        else:
            self._unanswered.append(given.id)

    def start_correction(self) -> None:
        if self.result is None:
            return
        self._previous_ending = "work" if self.result.is_error else "stop"
        if _was_interrupted(self.result):
            self.result = None

    def ending_before_message(self) -> Ending | None:
        """How the agent's text so far ended, if the next message begins a round."""
        return self._previous_ending or ("work" if self.result else None)

    def add_message(self) -> None:
        # A result before this message was an interim one.
        self.result, self._previous_ending, self._model_spoke = None, None, True

    def add_result(self, result: Result) -> None:
        for line in result.user_message_uuids:
            self._unanswered += self._ids_by_line.get(line, [line])
        # An interrupt may have come between a correction's entering and the model's reply to it.
        if not result.is_error or (self._model_spoke and not _was_interrupted(result)):
            self.taken += self._unanswered
            self._unanswered = []
        # A round that fails before the model speaks leaves the answer before it standing, and its corrections untaken.
        if not (result.is_error and self._previous_ending == "stop"):
            self.result = result
        self._model_spoke = False


def _was_interrupted(result: Result) -> bool:
    return result.terminal_reason in ("aborted_tools", "aborted_streaming")


class _PassageBuilder:
    """Gathers the agent's text into passages. Each block of a message is an event of its own."""

    def __init__(self) -> None:
        self.used_tools = False
        self._closed: list[Passage] = []
        # The id and the text of each message of the open passage. There are several only if it was cut.
        self._pieces: list[tuple[str, str]] = []
        self._is_cut = False
        self._message_ids: set[str] = set()

    @property
    def model_answered(self) -> bool:
        return self.used_tools or bool(self._message_ids)

    def add_message(self, message: Body, previous_ending: Ending | None) -> None:
        if previous_ending:
            self._close(previous_ending)
        self._message_ids.add(message.id)
        for block in message.blocks:
            if block.type == "tool_use":
                self.used_tools = True
                self._close("work")
            elif block.type == "text":
                self._add_text(message.id, block.text)

    def add_prompt(self, message: Body) -> None:
        """Takes a message to the model. A compaction's summary may come between a cut and its continuation."""
        if any(_CONTINUE_PROMPT in block.text for block in message.blocks):
            self._is_cut = bool(self._pieces)
        elif any(block.type == "tool_result" for block in message.blocks):
            self._close("work")
        elif not self._is_cut and not any(block.text.startswith(_INTERRUPTED) for block in message.blocks):
            self._close("stop")

    def discard_message(self, message_id: str) -> None:
        self._message_ids.discard(message_id)
        self._pieces = [piece for piece in self._pieces if piece[0] != message_id]

    def passages(self) -> tuple[Passage, ...]:
        self._close("open")
        return tuple(self._closed)

    def _add_text(self, message_id: str, text: str) -> None:
        if self._pieces and not self._is_cut:
            text = join_blocks(self._pieces.pop()[1], text)
        self._pieces.append((message_id, text))
        self._is_cut = False

    def _close(self, ending: Ending) -> None:
        if self._pieces:
            text = reduce(join_cut, (text for _, text in self._pieces))
            self._closed.append(Passage(text, ending, was_cut=self._is_cut or len(self._pieces) > 1))
        self._pieces, self._is_cut = [], False
