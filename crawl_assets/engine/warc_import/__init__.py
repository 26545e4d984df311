"""Making a crawl from the WARC files of another tool."""
