"""The crow-runner alone holds API keys and calls models: brains in `providers`, judges in `judges`."""
