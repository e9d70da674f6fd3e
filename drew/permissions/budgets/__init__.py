"""What a turn may spend: money, and GitHub's rate limit."""
