"""Planning: which URLs each level fetches, and why the others are skipped."""
