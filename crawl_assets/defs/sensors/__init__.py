"""When work starts: sensors and schedules. They read the ledger and hold no URLs."""
