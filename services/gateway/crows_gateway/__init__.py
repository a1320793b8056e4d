"""The gateway decides who is speaking and whether they may."""
