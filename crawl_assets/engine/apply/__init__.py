"""Changing a job that has crawls: what a change costs, applying it, and deleting the job."""
