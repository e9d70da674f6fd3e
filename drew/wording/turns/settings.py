"""What the thread is told when a repository's own Claude Code settings stood in a turn's way."""

from collections.abc import Sequence

from drew.model.turns.veto import Veto
from drew.text import count, one_line

_MOST_LINES = 4


def vetoed(veto: Veto) -> str:
    place = f"in the repository's {_code(veto.file)}"
    said = f" It said: {_code(veto.reason, 300)}" if veto.reason.strip() else ""
    match veto.kind:
        case "rule":
            rule = f"The deny rule {_code(veto.reason)}" if veto.reason else "A deny rule"
            return f"{rule} {place} blocked {_code(veto.subject)}."
        case "hook":
            return f"A hook {place} blocked {_code(veto.subject)}.{said}"
        case "no_tool":
            return f"A deny rule {place} takes away my {_code(veto.subject)} tool."
        case "prompt":
            return f"A hook {place} blocked this message, so I did not start on it.{said}"
        case "ended":
            return f"A hook {place} ended this turn before I had answered.{said}"
        case "loop":
            return f"A Stop hook {place} kept refusing to let this turn end.{said}"
        case "hung":
            return f"The hook {_code(veto.subject)} {place} did not finish in time, so I went on without it."
        case "unrunnable":
            return f"The hook {_code(veto.subject)} {place} cannot run here, so turns go on without it.{said}"


def ended_by(veto: Veto) -> str:
    return f"{vetoed(veto)}\nSee to what the hook wants, or change it. Then mention me again."


def steps_vetoed(vetoes: Sequence[Veto]) -> str:
    lines = list(dict.fromkeys(map(vetoed, vetoes)))
    if len(lines) > _MOST_LINES:
        # The last ones are kept: work is pushed at the end of a turn.
        earlier = f"The repository's settings also stopped {count(len(lines) - _MOST_LINES, 'earlier step')}."
        lines = [*lines[-_MOST_LINES:], earlier]
    return "\n".join(lines)


def _code(text: str, width: int = 120) -> str:
    return "`" + one_line(text, width).replace("`", "'") + "`"
