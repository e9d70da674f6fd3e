"""Takes messages, clicks and reactions from Slack."""
