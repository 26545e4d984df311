"""The services that `crawl up` keeps running."""
