"""A Dagster project of its own, which builds on crawls."""
