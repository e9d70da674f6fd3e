"""A call that a turn made to a connector."""

from typing import Literal

from drew.model.stored import Stored

# "unknown" stands from just before the call is sent until its reply has come.
CallOutcome = Literal["unknown", "answered", "failed"]


class ConnectorCall(Stored, frozen=True):
    connector: str
    tool: str
    # The start of them, as JSON.
    arguments: str
    is_read_only: bool
    outcome: CallOutcome
