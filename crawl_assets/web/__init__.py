"""The web's standards and formats, as plain functions that touch no storage."""
