"""The owner's files, as pages of text and as passages."""
