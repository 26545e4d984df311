"""A job's own assets: one for each table that it publishes."""
