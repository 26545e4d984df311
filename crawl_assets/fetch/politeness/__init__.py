"""What a host is owed: its robots.txt, one visitor at a time, and a gap between requests."""
