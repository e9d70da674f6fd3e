"""`drew init` and `drew doctor`."""
