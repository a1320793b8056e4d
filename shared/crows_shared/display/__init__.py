"""What the owner reads, in the same words in the terminal, the page and the results file."""
