"""A stateful Slack on loopback: the Web API, Socket Mode, and people who type."""

from tests.standins.slack.standin import SlackStandIn
from tests.standins.slack.workspace import ALICE, BOB, GUEST, OUTSIDER

__all__ = ["ALICE", "BOB", "GUEST", "OUTSIDER", "SlackStandIn"]
