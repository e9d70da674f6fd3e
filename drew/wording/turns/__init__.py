"""What people are told of a turn."""
