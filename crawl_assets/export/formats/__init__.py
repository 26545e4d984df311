"""The built-in exporters. A job imports them to check its options, so each imports little."""
