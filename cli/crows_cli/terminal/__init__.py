"""What the person at the terminal sees and types, and the commands that need only one file."""
