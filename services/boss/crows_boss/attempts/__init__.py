"""One crow's try at its part of a job. `steps.py` takes it to a delivery."""
