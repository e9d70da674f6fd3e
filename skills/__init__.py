"""The shipped skills, laid out as a Claude Code plugin."""
