"""Drift: noticing that a site has changed under a job, and keeping its last good records."""
