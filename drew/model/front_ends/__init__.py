"""What the ledger keeps of the places where people speak to a chat."""
