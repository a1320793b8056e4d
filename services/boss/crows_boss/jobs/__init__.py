"""A job from its plan to its end. `stages.py` chooses each next step."""
