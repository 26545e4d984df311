"""Crawls that answer one question about a site: what its URLs are, and which links are broken."""
