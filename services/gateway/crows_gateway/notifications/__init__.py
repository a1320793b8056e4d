"""Word to the owner when the flock needs them."""
