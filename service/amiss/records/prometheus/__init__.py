"""Prometheus's remote write, and the keys of its series."""
