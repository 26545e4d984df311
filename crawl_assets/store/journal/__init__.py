"""What running work reports about itself: live counts, and the journal of events."""
