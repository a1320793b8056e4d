"""The HTTP routes by which an outside crow works."""
