"""Delivers posts, cards and views to Slack."""
