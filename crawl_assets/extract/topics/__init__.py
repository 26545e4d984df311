"""Topics: labelled pages, the versions trained on them, and their use in a crawl."""
