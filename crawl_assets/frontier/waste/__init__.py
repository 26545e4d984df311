"""Learning which URLs are not worth a request."""
