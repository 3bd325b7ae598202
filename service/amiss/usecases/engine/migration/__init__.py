"""Opens the streams that earlier releases stored. Nothing else knows their formats.

Each format's reader sums a key up, and `warm_start` makes a history of that summary for the detector to refit.
"""
