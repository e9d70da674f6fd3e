"""`drew doctor --repo NAME`: the set-up in a real sandbox, and what a turn then finds. No model is called."""

import asyncio
import time
from pathlib import Path

from msgspec.structs import replace

from drew.claude.stream import SettingUp, parse_event
from drew.config.schema import DEFAULT_PROFILE, Config, Repo
from drew.host.paths import Paths
from drew.permissions.grant import Grant
from drew.text import duration
from engine.runtime.terminal import tell
from engine.setup.doctor.content_checks import check_contents
from engine.setup.doctor.findings import Findings
from engine.setup.doctor.turn_checks import TrialAuthority, report_services, run_trial, trial_spec
from worker.turn.machine import Machine

_TOOLS = "python pytest uv poetry node npm pnpm yarn go cargo cc make"
_PROBE = f"""
for tool in {_TOOLS}; do
    place=$(command -v $tool) || continue
    [ $tool = go ] && option=version || option=--version
    echo "$tool: $place ($($tool $option 2>&1 | head -n 1 | cut -c 1-60))"
done
"""
_LOOK_EVERY_S = 0.5


async def check_environment(
    findings: Findings, config: Config, machine: Machine, authority: TrialAuthority, repo: Repo
) -> None:
    subject, began = f"The set-up of {repo.name}", time.monotonic()
    spec = replace(trial_spec(config, repo, DEFAULT_PROFILE, _PROBE), only_probes=True)
    authority.begin(Grant(turn=spec.turn, repo=repo.name, profile=DEFAULT_PROFILE, capability="read", left_usd=0))
    showing = asyncio.create_task(_show_progress(Paths(Path(config.audit_dir)).turn(spec.turn.chat, 1).transcript))
    try:
        outcome, _ = await run_trial(config, machine, spec)
    finally:
        showing.cancel()
    if outcome.ending != "exited":
        cause = f": {outcome.detail.strip().rstrip('.')}" if outcome.detail.strip() else ""
        fix = (
            "Check the repository's `image` and `memory`, and run `drew doctor` without `--repo`, which tries the rest."
        )
        findings.fail(subject, f"Its sandbox ended as {outcome.ending}{cause}. {fix}")
        return
    if outcome.setup_error:
        findings.fail(subject, outcome.setup_error)
    elif not repo.setup:
        findings.note(subject, 'There is none, so nothing is installed. Write `setup = "auto"` in its table.')
    elif outcome.environment and not outcome.has_environment:
        findings.note(subject, "It installed nothing.")
    else:
        findings.ok(subject, f"it took {duration(time.monotonic() - began)}")
    await check_contents(findings, config, machine.gateway.git, machine.gateway.mirrors[repo.name.lower()])
    for refusal in authority.refusals:
        # The check above says more of a submodule, and a failure has its own refusal in it.
        if refusal.rule != "submodule" and refusal.reason not in outcome.setup_error:
            findings.note(repo.name, f"The gateway refused this ({refusal.rule}): {refusal.reason}")
    report_services(findings, config, repo, outcome)
    if outcome.environment:
        findings.ok("The agent is told", outcome.environment)
    for line in outcome.detail.splitlines():
        findings.ok("A turn finds", line)


async def _show_progress(transcript: Path) -> None:
    shown = 0
    while True:
        await asyncio.sleep(_LOOK_EVERY_S)
        lines = transcript.read_bytes().splitlines()
        for event in map(parse_event, lines[shown:]):
            if isinstance(event, SettingUp) and event.doing:
                tell(f"      {event.doing}")
        shown = len(lines)
