"""Seeds: reading the lists of URLs that people give, and keeping them for a level."""
