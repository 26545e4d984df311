"""Sharing a crawl among processes, each of which plans and fetches a group of its shards."""
