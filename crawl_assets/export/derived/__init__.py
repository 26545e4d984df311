"""What is derived from a whole crawl, for the jobs that ask for it."""
