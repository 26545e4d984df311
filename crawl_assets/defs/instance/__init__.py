"""The home's own Dagster instance. Only this folder imports Dagster's private modules."""
