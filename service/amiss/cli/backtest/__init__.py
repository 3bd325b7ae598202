"""`amiss backtest`: a stream's settings as flags, and a file in place of requests."""
