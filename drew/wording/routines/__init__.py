"""What people are told of schedules and triggers."""
