"""The backstop for a pull request on which nothing happens: one wake, one escalation, then silence."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drew.chat import Chat, say, with_watch
from drew.config import Config
from drew.observe import check_tried_too_often, turn_allowed_at
from drew.watch import FIXING, Watch, remembered
from drew.wording import watches as wording


class Step(Struct, frozen=True):
    what: Literal["wake", "escalate", "out_of_wakes", "out_of_attempts", "end"]
    at: float


def next_step(chat: Chat, watch: Watch, config: Config) -> Step | None:
    """The drive's whole rule: what it does next if nothing moves, and when."""
    if not watch.drive.gave_up and check_tried_too_often(watch, config):
        return Step("out_of_attempts", watch.drive.still_since)
    if watch.drive.ended:
        return None
    end = Step("end", watch.drive.began_at + config.drive.lifetime_s)
    stall = _on_stall(chat, watch, config)
    return stall if stall and stall.at < end.at else end


def _on_stall(chat: Chat, watch: Watch, config: Config) -> Step | None:
    state, mark = watch.drive, watch.fingerprint
    if watch.phase not in (*FIXING, "ci") or chat.needs_person or state.gave_up or mark in state.escalated:
        return None
    window_s = config.drive.ci_stall_after_s if watch.checks_running else config.drive.stall_after_s
    stalled_at = state.still_since + window_s
    if mark in state.woken:
        return Step("escalate", stalled_at)
    if watch.due or (watch.phase != "ci" and mark not in state.fired):
        # Its turn is still to come. If a cap, a pause or a queue keeps it away for this long, someone has to know.
        return Step("escalate", stalled_at + window_s)
    if state.wakes >= config.drive.max_wakes:
        return Step("out_of_wakes", stalled_at)
    wake_at = max(stalled_at, turn_allowed_at(watch, config))
    return Step("wake", wake_at) if wake_at < stalled_at + window_s else Step("escalate", stalled_at + window_s)


def drive(chat: Chat, number: int, config: Config, now: float) -> Chat:
    """Takes the step that is due, if any. Calling it twice does it once."""
    watch = chat.watch(number)
    if watch is None or chat.run or watch.judged_at_turn != chat.turns:
        return chat
    step = next_step(chat, watch, config)
    if step is None or now < step.at:
        return chat
    state = watch.drive
    match step.what:
        case "wake":
            return with_watch(chat, replace(watch, due="wake"))
        case "escalate":
            state, line = (
                replace(state, escalated=remembered(state.escalated, watch.fingerprint)),
                wording.escalation(chat, watch),
            )
        case "out_of_wakes":
            state, line = replace(state, gave_up="wakes"), wording.out_of_wakes(chat, watch)
        case "out_of_attempts":
            line = wording.out_of_attempts(chat, watch, check_tried_too_often(watch, config))
            state = replace(state, gave_up="attempts")
        case "end":
            state, line = replace(state, ended=True), wording.lifetime_over(watch, config.drive.lifetime_s)
    return say(with_watch(chat, replace(watch, drive=state)), line)
