"""Carrying a crawl through its stages, from start to finish."""
