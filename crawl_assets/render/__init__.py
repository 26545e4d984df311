"""Capturing a page in a browser: whether it needs one, and what is done there."""
