"""The entity graph: who and what the pages name, and how they are related."""
