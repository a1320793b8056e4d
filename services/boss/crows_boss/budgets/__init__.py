"""What work is expected to cost, what is left, and what the owner is asked when that is too little."""
