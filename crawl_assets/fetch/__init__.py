"""Fetching: polite requests, archived as WARC."""
