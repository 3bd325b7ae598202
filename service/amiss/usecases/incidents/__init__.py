"""Alerts become incidents, and some incidents page. There is no I/O and no clock here, so the backtest shares it all.

`tracker` turns a stream's alerts into `updates`. The `correlator` takes each through `grouping` and then `paging`.
"""
