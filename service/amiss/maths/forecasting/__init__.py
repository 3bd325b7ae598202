"""Looks ahead from the detector's history and baseline. It keeps no model of its own, and changes nothing."""
