"""Who may do what: post, read, ask again, and hold a token."""
