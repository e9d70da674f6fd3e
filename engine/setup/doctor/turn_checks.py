"""The doctor's real turn: the sandbox, the gateway, the clone, `setup`, gh, Claude Code and the model."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import msgspec

from drew.claude.summary import summarise
from drew.config.schema import DEFAULT_PROFILE, Config, Repo
from drew.host.paths import Paths
from drew.model.access import Refusal
from drew.model.activity import Running
from drew.model.posts.turns import ServiceFailed
from drew.model.turns.turn import Outcome, TurnId
from drew.permissions.budgets.model_calls import CallRequest, CallVerdict
from drew.permissions.grant import Grant
from drew.permissions.records import Record, Refused, TokenIssued
from drew.text import usd
from drew.turns.result import Answered, Failed, Later, result_of
from drew.turns.spec import TurnSpec
from drew.wording.turns.failures import failure_words, turn_line
from drew.wording.turns.settings import vetoed
from engine.setup.doctor.findings import Findings
from worker.image.claude.drew_server import SERVER_NAME
from worker.turn.machine import Machine
from worker.turn.mcp_config import read_mcp_config

_BUDGET_USD = 2
_FRAME = "You are DREW, a coding agent. This turn only checks that you can be reached."
_MESSAGE = "[DREW] This is a check by `drew doctor`. Use no tool, and reply with the word ok."
_GH_PROBE = "gh pr list --limit 1 --json number,title,headRefName"


class TrialAuthority:
    """The gateway's authority while no ledger is open. It grants one read turn at a time."""

    def __init__(self) -> None:
        self._grant: Grant | None = None
        self._token_hash = ""
        self.refusals: list[Refusal] = []

    def begin(self, grant: Grant) -> None:
        self._grant, self.refusals = grant, []

    async def grant(self, token_hash: str) -> Grant | None:
        return self._grant if token_hash == self._token_hash else None

    async def reserve(self, token_hash: str, call: CallRequest) -> CallVerdict:
        """The trial counts toward no cap. Claude Code's own budget bounds it."""
        return "go"

    async def record(self, turn: TurnId, record: Record) -> None:
        match record:
            case TokenIssued():
                self._token_hash = record.token_hash
            case Refused() if record.refusal not in self.refusals:
                self.refusals.append(record.refusal)


class _McpServer(msgspec.Struct):
    name: str
    status: str


class _Init(msgspec.Struct):
    """The part of Claude Code's first event that tells how its MCP servers started."""

    mcp_servers: list[_McpServer]


def profiles_to_try(config: Config, repo: Repo) -> list[str]:
    """Each repository is tried with the default profile, and each other profile with the first repository."""
    others = config.profiles if repo == config.repos[0] else ()
    return list(dict.fromkeys((DEFAULT_PROFILE, *others)))


async def check_turn(
    findings: Findings, config: Config, machine: Machine, authority: TrialAuthority, repo: Repo, profile: str
) -> None:
    subject = f"A turn in {repo.name}" if profile == DEFAULT_PROFILE else f"A turn with the profile {profile}"
    with findings.checking(subject):
        servers = list(read_mcp_config(config, profile).servers)
        spec = trial_spec(config, repo, profile, _GH_PROBE if machine.credentials.is_configured else "")
        authority.begin(Grant(turn=spec.turn, repo=repo.name, profile=profile, capability="read", left_usd=_BUDGET_USD))
        outcome, transcript = await run_trial(config, machine, spec)

        problems = list(_problems(spec, outcome, transcript, servers))
        refused = "".join(f" The gateway refused: {refusal.reason}" for refusal in authority.refusals)
        for problem in problems:
            findings.fail(subject, problem + refused)
        if outcome.probe_error and _lacks_gh(outcome):
            findings.note(subject, "gh is not on PATH, so the agent cannot read or open pull requests. Install it.")
        if profile == DEFAULT_PROFILE:
            report_services(findings, config, repo, outcome)
        for veto in outcome.vetoes:
            if veto.kind in ("unrunnable", "hung", "loop"):
                findings.note(subject, vetoed(veto))
        if not problems:
            steps = "cloned it, ran `setup`" if repo.setup else "cloned it"
            findings.ok(subject, f"{steps}, and got an answer for {usd(summarise(transcript).reported_usd)}")


def report_services(findings: Findings, config: Config, repo: Repo, outcome: Outcome) -> None:
    subject = f"The services of {repo.name}"
    for fault in outcome.service_faults:
        findings.fail(subject, turn_line(ServiceFailed(fault)))
    if outcome.services and config.runner != "docker":
        findings.note(subject, outcome.services)
    elif len(outcome.service_faults) < len(repo.services) and outcome.services:
        findings.ok(subject, outcome.services.splitlines()[0])


def trial_spec(config: Config, repo: Repo, profile: str, probe: str) -> TurnSpec:
    session_id = uuid.uuid4()
    return TurnSpec(
        turn=TurnId(f"DOCTOR{session_id.hex[:8].upper()}", 1),
        repo=repo.name,
        profile=profile,
        session_id=str(session_id),
        resume=False,
        capability="read",
        frame=_FRAME,
        message=_MESSAGE,
        timeout_s=config.chat_read_timeout_s,
        budget_usd=_BUDGET_USD,
        probe=probe,
    )


async def run_trial(config: Config, machine: Machine, spec: TurnSpec) -> tuple[Outcome, list[bytes]]:
    folder = Paths(Path(config.audit_dir)).turn(spec.turn.chat, spec.turn.number)
    folder.path.mkdir(parents=True)
    folder.transcript.touch()
    try:
        outcome = await machine.runner.start(spec) or await machine.runner.follow(spec.turn, folder)
    finally:
        await machine.runner.release(spec.turn)
    return outcome, folder.transcript.read_bytes().splitlines()


def _problems(spec: TurnSpec, outcome: Outcome, transcript: list[bytes], mcp_servers: list[str]) -> Iterator[str]:
    if outcome.setup_error:
        yield f"`setup` failed: {outcome.setup_error} Mend it, the image that it runs in, or `egress`."
    if outcome.probe_error and not _lacks_gh(outcome):
        yield f"`{spec.probe}` failed in the turn: {outcome.probe_error} Check what DREW's GitHub credentials may read."
    if failure := _failure(spec, outcome, transcript):
        yield failure
        return
    statuses = _mcp_statuses(transcript)
    if (status := statuses.get(SERVER_NAME, "not loaded")) != "connected":
        yield (
            f"Claude Code did not connect to DREW's own MCP server ({status}), so it cannot review pull requests. "
            "Check that the profile's `env`, and any managed settings in the image, leave MCP servers on."
        )
    for name in mcp_servers:
        if (status := statuses.get(name, "not loaded")) != "connected":
            yield (
                f"The MCP server {name} did not start ({status}). Check its entry in `mcp_config`: "
                "a command must be in the image, and a host must be in `egress`."
            )


def _lacks_gh(outcome: Outcome) -> bool:
    """gh can be missing only with the process runner, which uses this machine's programs."""
    return outcome.probe_error.endswith(("gh: not found", "gh: command not found"))


def _failure(spec: TurnSpec, outcome: Outcome, transcript: list[bytes]) -> str:
    """The line that a thread would get in the place of an answer."""
    run = Running(number=1, messages=(), capability="read", session_id=spec.session_id, resume=False, claimed_at=0)
    match result_of(run, outcome, summarise(transcript), spec.timeout_s):
        case Answered():
            return ""
        case Failed(failure=failure) | Later(outage=failure):
            return f"It gave no answer. A thread would be told: {failure_words(failure)}"
    return f"It ended as {outcome.ending}, with no answer. {outcome.detail}"


def _mcp_statuses(transcript: list[bytes]) -> dict[str, str]:
    for line in transcript:
        try:
            return {server.name: server.status for server in msgspec.json.decode(line, type=_Init).mcp_servers}
        except ValueError:
            continue
    return {}
