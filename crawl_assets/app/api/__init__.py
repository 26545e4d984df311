"""The HTTP API, and the callbacks and alerts that go the other way."""
