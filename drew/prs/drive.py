"""What DREW does when nothing happens on a pull request: one wake, one escalation, then silence."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.chat import Chat, with_watch
from drew.model.outbox import queue_post
from drew.model.posts.prs import DriveEnded, OutOfAttempts, OutOfWakes, Stalled, WatchLine, link_to
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import FIXING, Watch, remembered
from drew.prs.observe import check_out_of_attempts, turn_allowed_at
from drew.prs.reminders import next_reminder_at, with_reminder


class DriveStep(Struct, frozen=True):
    what: Literal["wake", "escalate", "out_of_wakes", "out_of_attempts", "remind", "end"]
    at: float


def next_step(chat: Chat, watch: Watch, config: Config, now: float) -> DriveStep | None:
    """The drive's whole rule: what it does next if nothing moves, and when."""
    if watch.hands_off:
        return None
    if not watch.drive.gave_up and check_out_of_attempts(watch, config):
        # An attempt counts from its start. One that an outage cut short is tried again, and may yet succeed.
        is_unfinished = any(message.cause and message.cause.key == watch.key for message in chat.pending)
        return None if is_unfinished else DriveStep("out_of_attempts", watch.drive.still_since)
    remind_at = next_reminder_at(watch, config, now)
    reminder = None if remind_at is None else DriveStep("remind", remind_at)
    if watch.drive.ended:
        return reminder or (_step_on_stall(chat, watch, config) if _is_owed_a_fix(watch) else None)
    end = DriveStep("end", watch.drive.began_at + config.drive.lifetime_s)
    step = reminder or _step_on_stall(chat, watch, config)
    return step if step and step.at < end.at else end


def _is_owed_a_fix(watch: Watch) -> bool:
    """That turn comes after the drive's end and during a question too, so someone has to know if it cannot start."""
    return watch.phase in FIXING and watch.fingerprint not in (*watch.drive.fired, *watch.drive.woken)


def _step_on_stall(chat: Chat, watch: Watch, config: Config) -> DriveStep | None:
    state = watch.drive
    waits_for_reply = chat.needs_person and not _is_owed_a_fix(watch)
    # Giving up ends the wakes. A new failure still gets its turn, unless that check is out of attempts.
    has_given_up = state.gave_up and (not _is_owed_a_fix(watch) or check_out_of_attempts(watch, config))
    has_asked_a_person = waits_for_reply or has_given_up or watch.fingerprint in state.escalated
    if watch.phase not in (*FIXING, "ci") or has_asked_a_person:
        return None
    window_s = config.drive.ci_stall_after_s if watch.checks_running else config.drive.stall_after_s
    stalled_at = state.still_since + window_s
    if watch.fingerprint in state.woken:
        return DriveStep("escalate", stalled_at)
    # If a cap, a pause or a queue keeps a turn from starting for a second window, someone has to know.
    overdue_at = stalled_at + window_s
    awaits_turn = watch.due or (watch.phase != "ci" and watch.fingerprint not in state.fired)
    if awaits_turn:
        return DriveStep("escalate", overdue_at)
    if state.wakes >= config.drive.max_wakes:
        return DriveStep("out_of_wakes", stalled_at)
    wake_at = max(stalled_at, turn_allowed_at(watch, config))
    return DriveStep("wake", wake_at) if wake_at < overdue_at else DriveStep("escalate", overdue_at)


def drive(chat: Chat, key: PrKey, config: Config, now: float) -> Chat:
    """Takes the step that is due, if any. A second call changes nothing."""
    watch = chat.watch(key)
    if watch is None or chat.run or watch.judged_at_turn != chat.turns:
        return chat
    step = next_step(chat, watch, config, now)
    if step is None or now < step.at:
        return chat
    state, pr = watch.drive, link_to(watch)
    line: WatchLine
    match step.what:
        case "wake":
            return with_watch(chat, replace(watch, due="wake"))
        case "remind":
            return with_reminder(chat, watch, config, now)
        case "escalate":
            line = Stalled(pr, watch.detail, chat.requester, had_turn=watch.fingerprint in state.woken)
            state = replace(state, escalated=remembered(state.escalated, watch.fingerprint))
        case "out_of_wakes":
            line = OutOfWakes(pr, watch.detail, chat.requester, state.wakes)
            state = replace(state, gave_up="wakes")
        case "out_of_attempts":
            check = check_out_of_attempts(watch, config)
            line = OutOfAttempts(pr, chat.requester, check, state.fix_attempts[check])
            state = replace(state, gave_up="attempts")
        case "end":
            line = DriveEnded(pr, config.drive.lifetime_s, waits_for_review=watch.phase == "review")
            state = replace(state, ended=True)
    return queue_post(with_watch(chat, replace(watch, drive=state)), line)
