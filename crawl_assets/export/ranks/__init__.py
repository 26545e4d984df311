"""Link rank: PageRank over a finished crawl, and what the frontier and eviction make of it."""
