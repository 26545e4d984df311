"""The Dagster definitions. No other folder imports Dagster."""
