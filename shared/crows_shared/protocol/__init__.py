"""What the services say to each other and to callers: events, calls, subjects and views."""
