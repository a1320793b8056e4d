"""The state and the history, summed up for the owner. Nothing here writes."""
