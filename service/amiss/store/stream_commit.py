"""Writes a change to a stream whole, provided that nothing it was worked out from has moved."""

import secrets
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import orjson

from amiss.settings import MIB, Limits
from amiss.store import formats, outbox
from amiss.store.claims import wait_until
from amiss.store.connection import Connection, script_command
from amiss.store.stream_keys import receipt_key, stream_keys
from amiss.store.stream_snapshot import Receipt, Snapshot

STAMP_BYTES = 8
NO_STAMP = bytes(STAMP_BYTES)

_MOST_HOT_BYTES_THROUGH_LUA = 100_000
_ARGUMENTS_AT_A_TIME = 2000  # The client makes several copies of the command that it is packing.


class Stale(Exception):
    """The stream changed while it was being read."""


@dataclass
class Change:
    """What one commit writes. A key's hot value starts with a fresh stamp, and `read_stamps` has the old one."""

    revision: str = field(default_factory=lambda: secrets.token_hex(8))
    definition: dict[str, Any] | None = None
    read_stamps: dict[str, bytes] = field(default_factory=dict)
    fed: dict[str, bytes] = field(default_factory=dict)
    """Hot values of keys that have just been heard from."""
    quieted: dict[str, bytes] = field(default_factory=dict)
    """Hot values of keys that have fallen silent or ended."""
    forgotten: list[str] = field(default_factory=list)
    cold: dict[str, bytes] = field(default_factory=dict)
    state_bytes: int = 0
    """Of those hot and cold values."""
    history: dict[str, bytes] = field(default_factory=dict)
    """Appended to each key's history, of which the last `history_bytes` are kept."""
    history_bytes: int = 0
    alerts: list[dict[str, Any]] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    last_error: str = ""
    troubles: str = ""
    receipts: dict[str, Receipt] = field(default_factory=dict)
    """By idempotency key."""
    deletes_stream: bool = False
    """Then only `alerts` are written, and only to the outbox."""


def commit(redis: Connection, limits: Limits, snapshot: Snapshot, change: Change, turn: str) -> None:
    """`turn` is the token of this writer's claim to go next, if it has one."""
    while (outcome := _try_commit(redis, limits, snapshot, change, turn)) == b"wait":
        wait_until(lambda: not redis.call("EXISTS", stream_keys(snapshot.name).turn))
    if outcome == b"stale":
        raise Stale


def _try_commit(redis: Connection, limits: Limits, snapshot: Snapshot, change: Change, turn: str) -> bytes:
    keys = stream_keys(snapshot.name)
    all_keys = [*keys, *(receipt_key(snapshot.name, key) for key in change.receipts)]
    hot = _pairs(change.fed) + _pairs(change.quieted)
    hot_bytes = sum(map(len, hot))
    hot_follows = hot_bytes > _MOST_HOT_BYTES_THROUGH_LUA
    args = _script_arguments(limits, snapshot, change, turn, None if hot_follows else hot)
    patient = hot_bytes + sum(map(len, args)) > 4 * MIB
    if not hot_follows:
        return redis.script("stream_commit", all_keys, args, patient=patient)
    # Lua hashes every byte that it is handed, which for many keys would be a third of Redis's work. So plain commands
    # write them after the script, in one transaction with it. If the script refuses, the last command undoes them.
    decide = script_command("stream_commit", all_keys, args)
    undo = script_command("stream_restore", [keys.hot, keys.aside])
    writes = (
        ("HSET", keys.hot, *hot[at : at + _ARGUMENTS_AT_A_TIME]) for at in range(0, len(hot), _ARGUMENTS_AT_A_TIME)
    )
    return redis.transaction(decide, *writes, undo, patient=patient)[0]


def _script_arguments(
    limits: Limits, snapshot: Snapshot, change: Change, turn: str, hot: list[Any] | None
) -> list[Any]:
    stamps = change.read_stamps
    alerts = ((alert["id"], alert["kind"], alert["state"], formats.pack(alert)) for alert in change.alerts)
    read_digests = {key: receipt.digest for key, receipt in snapshot.receipts.items()}
    receipts = ((read_digests.get(key, b""), *receipt) for key, receipt in change.receipts.items())
    lists = {
        "hot": hot or [],
        "cold": _pairs(change.cold),
        "history": _pairs(change.history),
        "alerts": list(chain.from_iterable(alerts)),
        "receipts": list(chain.from_iterable(receipts)),
    }
    notes = {"revision": change.revision, "last_error": change.last_error, "troubles": change.troubles}
    plan = {
        "lists": [(name, len(items)) for name, items in lists.items() if items],
        "fed": list(change.fed),
        "quieted": list(change.quieted),
        "forgotten": change.forgotten,
        "new": [key for key, stamp in stamps.items() if stamp == NO_STAMP],
        "receipts": len(change.receipts),
        "hot_follows": hot is None,
        "read_revision": snapshot.revision,
        "deletes_stream": change.deletes_stream,
        "turn": turn,
        "now": repr(snapshot.now),
        "notes": [part for name, note in notes.items() if note for part in (name, note)],
        "counts": {name: str(increase) for name, increase in change.counts.items() if increase},
        "history_bytes": change.history_bytes,
        "most_keys": limits.keys,
        "most_closed": limits.closed_alerts,
        "outbox_seconds": outbox.KEPT_SECONDS,
        "receipt_seconds": limits.idempotency_seconds,
        "most_reply_bytes": limits.idempotency_bytes,
    }
    return [
        orjson.dumps(plan),
        snapshot.stored_definition,
        b"" if change.definition is None else formats.pack(change.definition),
        b"".join(map(stamps.__getitem__, chain(change.fed, change.quieted, change.forgotten))),
        *chain.from_iterable(lists.values()),
    ]


def _pairs(values: dict[str, bytes]) -> list[str | bytes]:
    return list(chain.from_iterable(values.items()))
