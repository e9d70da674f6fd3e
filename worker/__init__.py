"""One turn in isolation: runners, workspaces and the gateway."""
