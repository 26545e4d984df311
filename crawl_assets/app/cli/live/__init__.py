"""How a long command reports while it works, and when it ends."""
