"""Alerts on their way to an Alertmanager."""
