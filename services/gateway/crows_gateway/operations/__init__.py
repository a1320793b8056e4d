"""What the owner and members can do, whichever door they come by."""
