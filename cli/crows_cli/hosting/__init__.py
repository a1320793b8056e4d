"""Running a flock that stays up, and looking after it."""
