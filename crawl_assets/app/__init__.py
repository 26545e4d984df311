"""The ways in for people and programs: the command and the HTTP API."""
