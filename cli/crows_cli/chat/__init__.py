"""`crows say`, `tail` and `find`."""
