"""Whether anything costs more as the flock, a list or the roster grows."""
