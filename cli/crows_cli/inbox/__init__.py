"""Putting asks before the owner, and `crows review`, `revise` and `dismiss`."""
