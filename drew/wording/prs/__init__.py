"""What people are told of pull requests and issues."""
