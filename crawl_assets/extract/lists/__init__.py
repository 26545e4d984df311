"""Finding the repeated records of a page with no selector, for `each: auto`."""
