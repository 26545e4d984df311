"""What the assets share: the Dagster instance, its partitions, and metadata for the UI."""
