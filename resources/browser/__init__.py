"""Chromium through Playwright, with no network of its own: its user answers every request."""
