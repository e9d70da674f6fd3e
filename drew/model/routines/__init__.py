"""What the ledger keeps of schedules and triggers."""
