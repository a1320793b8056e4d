"""The wire formats of chat models, which brains and judges share: Messages, and Chat Completions."""
