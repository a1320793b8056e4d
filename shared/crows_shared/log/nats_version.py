"""The oldest nats-server that will do: the first that can sync each write before acknowledging it."""

OLDEST = (2, 10)
NEEDED = f"nats-server {OLDEST[0]}.{OLDEST[1]} or later"
