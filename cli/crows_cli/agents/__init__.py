"""The commands by which somebody's own agent becomes a crow."""
