"""Publishing a crawl to its job's dataset, and telling what changed and what was held back."""
