"""Which time of a schedule is due, whatever the clock has done."""

from msgspec.structs import replace

from drew.cron import latest_time, times_after
from drew.model.routines.schedule import Schedule, Span, Timetable

_SPANS_KEPT = 20


def timetable_for(schedule: Schedule, before: Timetable | None, now: float) -> Timetable:
    """A new or changed rule begins now. So does one whose clock has gone back, or it would wait out the whole jump."""
    if before is None or (before.cron, before.timezone) != (schedule.cron, schedule.timezone):
        fired = before.fired if before else ()
        return begun_again(Timetable(cron=schedule.cron, timezone=schedule.timezone, since=now, fired=fired), now)
    return replace(before, since=now) if now < before.since else before


def begun_again(timetable: Timetable, now: float) -> Timetable:
    """The last time that has passed counts as fired, or a clock that goes back and forth would make it due."""
    passed = latest_time(timetable.cron, timetable.timezone, 0, now)
    if passed is not None and not _span_with(timetable, passed):
        timetable = with_fired(timetable, passed)
    return replace(timetable, since=now)


def due_time(timetable: Timetable, now: float) -> float | None:
    """Of all the times that have passed, only the latest: one run catches up for them all."""
    latest = latest_time(timetable.cron, timetable.timezone, timetable.since, now)
    return None if latest is None or _span_with(timetable, latest) else latest


def next_time(timetable: Timetable, now: float) -> float | None:
    time = next(times_after(timetable.cron, timetable.timezone, now), None)
    while time is not None and (span := _span_with(timetable, time)):
        time = next(times_after(timetable.cron, timetable.timezone, span.last), None)
    return time


def with_fired(timetable: Timetable, time: float) -> Timetable:
    """Times that were passed over stay outside the spans. If the clock only jumped, they are still to come."""
    last = timetable.fired[-1] if timetable.fired else None
    if last and next(times_after(timetable.cron, timetable.timezone, last.last), None) == time:
        fired = (*timetable.fired[:-1], Span(last.first, time))
    else:
        fired = (*timetable.fired, Span(time, time))
    return replace(timetable, since=time, fired=fired[-_SPANS_KEPT:])


def _span_with(timetable: Timetable, time: float) -> Span | None:
    return next((span for span in timetable.fired if span.first <= time <= span.last), None)
