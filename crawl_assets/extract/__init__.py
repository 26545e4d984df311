"""Extraction: links, records and text from archived bytes, never from the network."""
