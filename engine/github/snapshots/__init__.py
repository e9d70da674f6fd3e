"""Reads watched pull requests for the watcher."""
