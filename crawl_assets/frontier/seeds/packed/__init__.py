"""Sources: lists of URLs in SavewebHQ's `jobs-jsonl-zstd-v1` format."""
