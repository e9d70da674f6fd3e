"""A turn with no agent in it: the real sandbox and gateway, the clone, `setup`, and one free call to the model API."""

from pathlib import Path

from drew.chat import Refusal
from drew.config import DEFAULT_PROFILE, Config, Repo
from drew.errors import DrewError
from drew.grant import Grant, Record, Refused, TokenIssued
from drew.paths import Paths
from drew.turn import TurnId, TurnSpec
from worker.runner import Runner


class Rehearsals:
    """The gateway's authority while no ledger is open. It grants one read turn at a time."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._grant: Grant | None = None
        self._token_hash = ""
        self._refusals: list[Refusal] = []

    async def grant(self, token_hash: str) -> Grant | None:
        return self._grant if token_hash == self._token_hash else None

    async def record(self, turn: TurnId, record: Record) -> None:
        match record:
            case TokenIssued():
                self._token_hash = record.token_hash
            case Refused():
                self._refusals.append(record.refusal)

    async def rehearse(self, runner: Runner, repo: Repo) -> str:
        turn, self._refusals = TurnId(f"DOCTOR{self._config.repos.index(repo)}", 1), []
        self._grant = Grant(turn=turn, repo=repo.name, profile=DEFAULT_PROFILE, capability="read", left_usd=0.01)
        spec = TurnSpec(
            turn=turn,
            repo=repo.name,
            profile=DEFAULT_PROFILE,
            session_id="",
            resume=False,
            capability="read",
            frame="",
            message="",
            timeout_s=self._config.chat_read_timeout_s,
            budget_usd=0,
            rehearsal=True,
        )
        folder = Paths(Path(self._config.audit_dir)).turn(turn.chat, 1)
        folder.path.mkdir(parents=True)
        try:
            outcome = await runner.start(spec) or await runner.follow(turn, folder)
        finally:
            await runner.release(turn)
        refused = "".join(f" The gateway refused: {one.reason}" for one in dict.fromkeys(self._refusals))
        if outcome.setup_error:
            raise DrewError(
                f"`setup` failed: {outcome.setup_error}{refused or ' Mend it, or the image that it runs in.'}"
            )
        if outcome.ending != "exited" or outcome.exit_code:
            raise DrewError(f"The turn ended as {outcome.ending}: {outcome.detail}{refused}")
        return f"a turn cloned it, {'ran `setup`, ' * bool(repo.setup)}reached the model, and has {outcome.detail}"
