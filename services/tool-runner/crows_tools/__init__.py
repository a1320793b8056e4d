"""The tool-runner: it searches and reads the owner's documents for crows, and calculates."""
