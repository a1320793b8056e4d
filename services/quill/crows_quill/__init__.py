"""Quill, the owner's assistant: summaries, the digest and drafted lists."""
