"""Rules that several services must apply alike, such as Boss and the gateway's preview of a run."""
