"""`crows run`: reading a list, finding it in the flock, following it, and saving its results."""
