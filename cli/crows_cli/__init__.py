"""The `crows` command: the only code that imports several services."""
