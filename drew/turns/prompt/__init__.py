"""What the agent is told at the start of a turn."""
