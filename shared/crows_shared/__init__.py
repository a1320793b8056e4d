"""What the services have in common: events, the state they fold into, the bus and settings."""
