"""What the commands are called, what they share, and how they describe themselves."""
