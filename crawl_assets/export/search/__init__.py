"""Full-text search over the pages of jobs with `search: true`."""
