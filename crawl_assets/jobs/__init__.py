"""The job document: its model, loading and seeds."""
