"""Ready-made fields for common kinds of page, with no selectors to write."""
