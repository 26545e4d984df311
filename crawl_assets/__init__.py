"""A web crawler built as a Dagster data platform."""
