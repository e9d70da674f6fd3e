"""The vocabulary and the rules. Nothing here imports another DREW package."""
