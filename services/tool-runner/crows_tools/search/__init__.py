"""Searching and reading a job's documents."""
