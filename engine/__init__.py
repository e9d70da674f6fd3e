"""The headless service and the `drew` command."""
