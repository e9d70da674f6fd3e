"""The doctor's check of each schedule and trigger: whether its next run could start, and with what."""

import time

from drew.config.schema import DEFAULT_PROFILE, Config
from drew.control.routines import all_routines, place_words, trouble_with
from drew.cron import in_words, local_time
from drew.model.access import allows
from drew.model.state import State
from drew.permissions.reach import profile_of_channel
from drew.routines.listing import RoutineRow
from drew.routines.starting import channel_id, why_not_started
from drew.wording.routines.runs import PAUSE_REASONS
from engine.setup.doctor.findings import Findings


def check_routines(findings: Findings, config: Config, state: State) -> None:
    """`state` knows which channels the config means, if Slack has said."""
    for row in all_routines(state, config, time.time()):
        subject, routine = f"{row.id.kind.capitalize()} {row.id.name}", state.routines.of(row.id)
        channel = channel_id(state, row.channel)
        profile = profile_of_channel(state, config, channel) if row.channel else DEFAULT_PROFILE
        limit = config.profile(profile).max_capability
        if cause := why_not_started(state, config, row.channel, row.repo):
            findings.fail(subject, cause)
        elif trouble := trouble_with(routine):
            findings.fail(subject, f"{trouble} `drew schedules resume {row.id.name}` ends a pause.")
        elif routine.paused:
            findings.note(subject, f"It is paused: {PAUSE_REASONS[routine.paused]}.")
        elif not allows(limit, row.capability):
            findings.note(
                subject, f"It asks for {row.capability} access, and the profile {profile} allows only {limit}."
            )
        else:
            findings.ok(subject, _described(state, row))


def _described(state: State, row: RoutineRow) -> str:
    place = f"in {place_words(state, row)}" if row.channel else "as a chat that only the console and `drew logs` show"
    if row.next_at is None:
        return f"{row.rule}, {place}"
    return f"{in_words(row.rule)}, {place}; next on {local_time(row.next_at, row.timezone)}"
