"""The engine's side of the gateway's seam."""

from drew.config import Config
from drew.grant import Grant, Record, grant_for, with_record
from drew.turn import TurnId
from engine.ledger import Ledger
from engine.tasks import Clock


class LedgerAuthority:
    def __init__(self, ledger: Ledger, config: Config, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._clock = clock

    async def grant(self, token_hash: str) -> Grant | None:
        return grant_for(self._ledger.state, token_hash, self._ledger.archive.branches, self._config, self._clock())

    async def record(self, turn: TurnId, record: Record) -> None:
        self._ledger.commit(with_record(self._ledger.state, turn, record, self._clock()))
