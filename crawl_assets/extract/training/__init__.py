"""Learning selectors from archived pages, and writing them into a job file."""
