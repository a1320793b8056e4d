"""Forgetting: choosing the texts that go, and getting them off the disk."""
