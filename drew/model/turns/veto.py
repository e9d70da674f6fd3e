"""What a repository's own deny rules and hooks did to a turn. The sandbox reports it in the exit record."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct


class Veto(Struct, frozen=True):
    """`kind` is one of these.

    - `rule`, `hook`: a deny rule or a hook blocked the tool call `subject`. `reason` is the rule, if it is known, or
      what the hook said.
    - `no_tool`: a deny rule took the whole tool `subject` away.
    - `prompt`: a hook kept the message from the model.
    - `ended`: a hook ended the turn before the agent had answered.
    - `loop`: a Stop hook kept refusing to let the turn end.
    - `hung`: the hook `subject` ran out of time, and was skipped from then on.
    - `unrunnable`: the hook `subject` needs a program or a script that is missing. It stopped nothing.
    """

    kind: Literal["rule", "hook", "no_tool", "prompt", "ended", "loop", "hung", "unrunnable"]
    # The path, in the repository, of the file that holds the rule or the hook.
    file: str
    subject: str = ""
    reason: str = ""


def fatal_veto(vetoes: Iterable[Veto]) -> Veto | None:
    """The one that left the turn with no answer. Claude Code reports such a turn as a success."""
    return next((veto for veto in vetoes if veto.kind in ("prompt", "ended")), None)


def vetoed_steps(vetoes: Sequence[Veto]) -> tuple[Veto, ...]:
    """Those that people should hear of, apart from the fatal one.

    A hook that cannot run, such as one that plays a sound, would be named after every answer. The doctor names those.
    """
    return tuple(veto for veto in vetoes if veto != fatal_veto(vetoes) and veto.kind != "unrunnable")
