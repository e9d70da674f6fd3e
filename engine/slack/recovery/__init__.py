"""Compares the ledger with what Slack shows, or rebuilds it from that."""
