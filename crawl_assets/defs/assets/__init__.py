"""The partitioned assets. Each is a thin wrapper around its stage."""
