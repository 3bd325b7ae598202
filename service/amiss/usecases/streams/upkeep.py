"""What the clock alone does to a stream: silent keys alert, and long-silent ones are forgotten."""

from contextlib import suppress
from functools import partial

import numpy as np

from amiss.errors import Busy, Conflict, Unavailable
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import Snapshot
from amiss.usecases.streams import alerts
from amiss.usecases.streams.access import StreamAccess, definition_of
from amiss.usecases.streams.managing import unlist

_KEYS_AT_A_TIME = 2000


def tend_streams(access: StreamAccess) -> None:
    """Safe to run on any number of replicas at once: each change is committed like a batch."""
    for name in access.store.names():
        # A full Redis refuses one stream's silence alerts, but still lets the next one's keys expire.
        with suppress(Busy, Conflict, Unavailable):
            snapshot = access.store.read(name)
            if not snapshot.stored_definition:
                unlist(access, name)
            elif snapshot.counts["keys"] and any(_due(access, snapshot)):
                while access.store.transact(name, partial(_tend, access)):
                    pass


def _due(access: StreamAccess, snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """Some of the keys that have expired, and of those that have newly fallen silent."""
    settings = definition_of(snapshot).settings

    def unheard(part: str, seconds: float | None) -> list[str]:
        return access.store.last_heard(snapshot.name, part, snapshot.now - seconds, _KEYS_AT_A_TIME) if seconds else []

    expired = unheard("heard", settings.expire_after) + unheard("quiet", settings.expire_after)
    return expired, [] if expired else unheard("heard", settings.silent_after)


def _tend(access: StreamAccess, snapshot: Snapshot) -> tuple[Change | None, bool]:
    if not snapshot.stored_definition:
        return None, False
    expired, silent = _due(access, snapshot)
    change = Change()
    held = access.hold(snapshot, definition_of(snapshot), expired or silent, change)
    # A key may have been heard from since it was found. Asking again, after its stamp is read, closes that gap.
    still_due = set(_due(access, snapshot)[0 if expired else 1])
    rows = np.flatnonzero(held.hot.known & np.array([key in still_due for key in held.keys], bool))
    if expired:
        held.forget(rows)
    else:
        for row in rows.tolist():
            held.open_alert(row, alerts.silence(), snapshot.now)
        held.write(rows, change.quieted)
    return (change, True) if len(rows) else (None, False)
