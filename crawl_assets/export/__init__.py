"""Exports: tables delivered as files and streams."""
