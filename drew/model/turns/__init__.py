"""What the ledger and a turn's folder keep of a turn."""
