"""A stateful GitHub on loopback: REST, GraphQL, git and webhooks over real bare repositories."""

from tests.standins.github.standin import GitHubStandIn

__all__ = ["GitHubStandIn"]
