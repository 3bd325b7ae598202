"""Immutable, numbered versions of models."""

import secrets
from typing import Any, NamedTuple

import orjson

from amiss.errors import Conflict, NotFound, Refusal, Unusable
from amiss.settings import Limits
from amiss.store import catalog, formats
from amiss.store.catalog import Page
from amiss.store.connection import Connection

Document = dict[str, Any]

_SUMMARY = ("created", "family", "fields", "threshold", "false_alarm_rate")
_REFUSALS: dict[bytes, tuple[type[Refusal], str]] = {
    b"no model": (NotFound, "there is no model {name!r}; train it with POST /v1/models/{name}/train"),
    b"no version": (NotFound, "model {name!r} has no version {detail}; GET /v1/models/{name}/versions lists them"),
    b"none active": (NotFound, 'model {name!r} has no active version; name one, or PATCH it with {{"active": 1}}'),
    b"active": (Conflict, "version {detail} of {name!r} is active; activate another first, or delete the whole model"),
    b"followed": (Conflict, "stream {detail!r} follows model {name!r}; delete that stream first"),
    b"fields": (
        Conflict,
        "stream {detail!r} follows model {name!r}, so its fields cannot change, and it cannot have segments; "
        "use another name",
    ),
    b"moved": (Conflict, "the active version of {name!r} changed meanwhile; look at the new one and try again"),
    b"full": (Unusable, "there would be more models than {most_models}; delete some"),
}


class StoredVersion(NamedTuple):
    version: int
    stamp: bytes
    """Random, so that a cached copy is never mistaken for another after Redis is emptied or restored."""
    document: Document | None
    """None if the caller's stamp is current."""
    bytes: int


def format_of(document: Document) -> int:
    return formats.MODEL_FORMAT if "by" in document else formats.FORMAT


def model_key(name: str) -> str:
    return f"{catalog.PREFIX}model:{name}"


def _keys(name: str) -> list[str]:
    return [model_key(name), f"{catalog.PREFIX}versions:{name}"]


class ModelStore:
    def __init__(self, redis: Connection, limits: Limits) -> None:
        self._redis, self._limits = redis, limits

    def add(self, name: str, document: Document, *, activate: bool, based_on: int | None = None) -> int:
        """Store a new version, provided that `based_on`, if given, is still the active one."""
        records = document.get("training", {}).get("records")  # An import may hold anything here.
        summary = {key: document[key] for key in _SUMMARY} | {"records": records if type(records) is int else None}
        if "by" in document:
            summary |= {"by": document["by"], "segments": len(document["segments"])}
        # A stream that follows a model needs these to stay the same.
        inputs = [*sorted(document["fields"]), document["by"]] if "by" in document else sorted(document["fields"])
        parts = formats.pack(document, format_of(document)), formats.pack(summary), orjson.dumps(inputs)
        bounds = self._limits.versions, self._limits.models
        return self._write("add", name, *parts, secrets.token_hex(8), int(activate), *bounds, based_on or "")

    def activate(self, name: str, version: int) -> None:
        self._write("activate", name, version)

    def delete(self, name: str) -> None:
        self._write("delete", name)

    def delete_version(self, name: str, version: int) -> None:
        self._write("delete version", name, version)

    def read(self, name: str, version: int | None, held_stamp: bytes = b"") -> StoredVersion:
        reply = self._redis.script("model_read", [model_key(name)], [version or "", held_stamp])
        number, stamp, document = self._accepted(name, reply)
        unpacked = formats.unpack(document, formats.MODEL_FORMAT) if document else None
        return StoredVersion(int(number), stamp, unpacked, len(document or b""))

    def versions(self, name: str) -> tuple[int | None, list[Document]]:
        """The active version's number, and a summary of each version, oldest first."""
        ((active, summaries),) = self._summaries([name], "all")
        if not summaries:
            self._accepted(name, [b"no model", b""])
        return active, summaries

    def page(self, page: Page) -> tuple[list[Document], str | None]:
        names, cursor = catalog.names_on_page(self._redis, catalog.MODELS, page)
        found = zip(names, self._summaries(names, "one") if names else [], strict=True)
        return [{"name": name, "active": active, **each[0]} for name, (active, each) in found if each], cursor

    def _summaries(self, names: list[str], which: str) -> list[tuple[int | None, list[Document]]]:
        found = self._redis.script("model_summaries", [key for name in names for key in _keys(name)], [which])
        return [
            (active and int(active), [{"version": int(number), **formats.unpack(summary)} for number, summary in each])
            for active, each in found
        ]

    def _write(self, action: str, name: str, *args: Any) -> int:
        keys = [catalog.MODELS, catalog.PREFIX + "last-versions", catalog.FOLLOWED, *_keys(name)]
        return int(self._accepted(name, self._redis.script("model_write", keys, [action, name, *args]))[0])

    def _accepted(self, name: str, reply: list[bytes]) -> list[bytes]:
        if reply[0] != b"ok":
            kind, message = _REFUSALS[reply[0]]
            raise kind(message.format(name=name, detail=reply[1].decode(), most_models=self._limits.named("models")))
        return reply[1:]
