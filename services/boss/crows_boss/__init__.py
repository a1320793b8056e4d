"""Boss runs the roster, the nests and each job, and alone releases flights."""
