"""Fetching through Chromium, which has no network of its own: the crawl answers its requests."""
