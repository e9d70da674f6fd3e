"""What the ledger keeps of pull requests and issues."""
