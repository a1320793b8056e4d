"""The crow-runner flies: it alone holds API keys and calls models."""
