"""One crawl as a self-contained HTML page."""
