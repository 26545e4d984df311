"""Events: the history that is kept of the records which a job declares to be events."""
