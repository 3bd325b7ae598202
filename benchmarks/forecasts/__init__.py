"""Forecasts and warnings of limits: how right they are, and what they cost."""
