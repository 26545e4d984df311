"""Fetching through a browser: a page's turn, and the requests that are made for it."""
