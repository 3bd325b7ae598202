"""Closes connections that have waited too long for a request. One watcher for all costs less than a timer for each."""

import time

import gevent


class _Dismissed(Exception):
    pass


class IdleConnections:
    """A connection's greenlet enters this while it waits for its next request, and is interrupted nowhere else."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._since: dict[gevent.Greenlet, float] = {}
        """The longest idle comes first."""
        self._dismissed: set[gevent.Greenlet] = set()

    def __enter__(self) -> None:
        self._since[gevent.getcurrent()] = time.monotonic()
        if len(self._since) > self._most:
            self._dismiss_longest()  # Silent clients must not use up the room for new ones.

    def __exit__(self, kind: object, *_: object) -> bool:
        self._since.pop(connection := gevent.getcurrent(), None)
        self._dismissed.discard(connection)
        return kind is _Dismissed

    def close_after(self, seconds: float) -> None:
        oldest_kept = time.monotonic() - seconds
        while next(iter(self._since.values()), oldest_kept) < oldest_kept:
            self._dismiss_longest()

    def _dismiss_longest(self) -> None:
        del self._since[longest := next(iter(self._since))]
        self._dismissed.add(longest)
        gevent.get_hub().loop.run_callback(self._interrupt, longest)

    def _interrupt(self, connection: gevent.Greenlet) -> None:
        if connection in self._dismissed:  # Otherwise a request has arrived meanwhile.
            connection.throw(_Dismissed)
