"""What a Dagster run can tell its engine, a byte each. Either stops the work."""

PAUSE = b"p"
HAND_ON = b"h"  # the crawl stays running, for a sensor to take over
