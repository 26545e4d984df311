"""Keeping the disk from filling: limits, eviction, the throttle and reset."""
