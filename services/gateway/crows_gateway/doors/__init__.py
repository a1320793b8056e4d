"""Thin ways in. Each verifies who is speaking, and calls `Member` or `Owner`."""
