"""The tool `schedule`. It only proposes: the engine shows the schedule, and a writer's click makes it."""

import unicodedata
from typing import Annotated

from msgspec import Meta

from drew.config.routines import routine_name
from drew.cron import clean_rule, clean_zone
from drew.errors import DrewError
from drew.model.access import Capability, allows
from drew.model.routines.schedule import Schedule
from drew.permissions.proposals import Proposing, proposal_id
from drew.text import printable
from drew.wording.agent import schedules as wording
from worker.gateway.mcp.tool import AboutRepo, Tool, ToolCall
from worker.gateway.request import Refuse


class ScheduleArguments(AboutRepo, frozen=True, kw_only=True):
    name: str
    cron: str
    prompt: Annotated[str, Meta(max_length=2000, description="All that a run is told.")]
    capability: Capability = "read"
    timezone: Annotated[str, Meta(description="Default: the asker's.")] = ""
    cap_usd: float = 0


async def schedule(call: ToolCall, arguments: ScheduleArguments) -> str:
    allowed = call.grant.scheduling
    if allowed.refusal:
        raise Refuse(allowed.refusal)
    name, prompt = routine_name(arguments.name), _visible(arguments.prompt)
    if name in allowed.taken_names:
        raise DrewError(wording.name_taken(name))
    if not prompt:
        raise DrewError(wording.EMPTY_PROMPT)
    if not allows(allowed.limit, arguments.capability):
        raise DrewError(wording.over_limit(allowed.limit))
    if not 0 <= arguments.cap_usd <= call.config.chat_spend_cap_usd:
        raise DrewError(wording.over_cap(call.config.chat_spend_cap_usd))
    if not (zone := arguments.timezone.strip() or allowed.timezone):
        raise DrewError(wording.NO_ZONE)
    proposed = Schedule(
        name=name,
        cron=clean_rule(arguments.cron),
        timezone=clean_zone(zone),
        repo=call.grant.repo,
        prompt=prompt,
        capability=arguments.capability,
        # It is fixed now, because the writer agrees to the figure that they are shown.
        cap_usd=float(arguments.cap_usd or call.config.chat_spend_cap_usd),
    )
    await call.request.record(Proposing(proposed))
    after, turn = (await call.request.fresh_grant()).scheduling, call.grant.turn
    if after.refusal:
        raise Refuse(after.refusal)
    if proposal_id(turn.chat, turn.number, proposed) not in after.proposed:
        raise DrewError(wording.TOO_MANY_OPEN)
    return wording.PROPOSED


def _visible(prompt: str) -> str:
    """The writer who confirms it must see all that the runs will be told, so nothing invisible is kept."""
    lines = printable(prompt).splitlines()
    kept = ("".join(char for char in line if not _is_invisible(char)).rstrip() for line in lines)
    return "\n".join(line for line in kept if line).strip()


def _is_invisible(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or unicodedata.name(char, "").startswith("VARIATION SELECTOR")


SCHEDULE = Tool("schedule", "read", ScheduleArguments, schedule, "Proposes a recurring task for a writer to confirm.")
