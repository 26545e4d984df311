"""`fetch.via: workers`. All stays as in a local crawl, but an outside worker sends the request."""
