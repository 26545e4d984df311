"""Trying a job on one page, outside any crawl."""
