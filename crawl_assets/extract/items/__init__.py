"""Records from a page: finding each field's text, and giving it its type."""
