"""The checks of a commit or a branch."""
