"""What each Alertmanager has been told is firing, what the webhook is yet to be told, and why one cannot be told."""

import time
from collections.abc import Mapping
from typing import Any

from amiss.store import formats
from amiss.store.connection import Connection
from amiss.store.incidents import NOTIFICATIONS, WEBHOOK
from amiss.store.stream_keys import stream_key

Notices = list[dict[str, Any]]

_FAULTS = "amiss:delivery-faults"
_KEPT_SECONDS = 3600


class Deliveries:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def firing(self, stream: str, receiver: str, subjects: list[str]) -> list[Notices]:
        """For each subject, which stands for a key and a kind of alert, the notices that may be firing."""
        key = stream_key(stream, f"firing:{receiver}")
        self._redis.call("EXPIRE", key, _KEPT_SECONDS)
        stored = self._redis.call("HMGET", key, *subjects)
        return [formats.unpack(each)["notices"] if each else [] for each in stored]

    def note_firing(self, stream: str, receiver: str, firing: Mapping[str, Notices]) -> None:
        documents = {subject: {"notices": notices} if notices else None for subject, notices in firing.items()}
        self._write(stream_key(stream, f"firing:{receiver}"), documents)

    def note_webhook(self) -> None:
        """For a day, replicas that have none fill its outbox too."""
        self._redis.script("hold", [WEBHOOK], ["1", 86_400_000])

    def next_notification(self) -> tuple[bytes, dict[str, Any]] | None:
        """The oldest in the webhook's outbox, as it is stored and as a document. It stays until it is dropped."""
        stored = self._redis.call("LINDEX", NOTIFICATIONS, 0)
        return (stored, formats.unpack(stored)) if stored else None

    def drop_notification(self, stored: bytes) -> None:
        self._redis.call("LREM", NOTIFICATIONS, 1, stored)

    def faults(self) -> list[str]:
        """As sentences that anyone may see."""
        faults = map(formats.unpack, self._redis.call("HVALS", _FAULTS))
        return sorted(fault["text"] for fault in faults if fault["until"] > time.time())

    def note_fault(self, name: str, text: str, seconds: float) -> None:
        self._write(_FAULTS, {name: {"text": text, "until": time.time() + seconds}})

    def clear_fault(self, name: str) -> None:
        self._redis.call("HDEL", _FAULTS, name)

    def _write(self, key: str, documents: Mapping[str, dict[str, Any] | None]) -> None:
        pairs = [part for name, each in documents.items() for part in (name, formats.pack(each) if each else b"")]
        if pairs:
            self._redis.script("deliveries_write", [key], [_KEPT_SECONDS, *pairs])
