"""Alerts and callbacks: finding what should be told, and delivering it."""
