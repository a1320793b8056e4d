"""The commands: their arguments and help. Each imports what does the work only when it is run."""
