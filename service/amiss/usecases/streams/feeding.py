"""Feeds batches to a stream. Any worker reads a batch; the owner judges it, with whatever other small ones wait."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from amiss.errors import Busy, Conflict, Refusal, Unusable
from amiss.settings import Limits
from amiss.store import receipts
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake, Outdated
from amiss.usecases.engine.outcome import Outcome
from amiss.usecases.replies import Tally
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams

_MOST_RECORDS_TOGETHER = 4096
_MOST_ATTEMPTS = 5


class Fed(NamedTuple):
    tally: Tally
    reply: bytes
    last_error: str | None


class _Request(NamedTuple):
    intake: Intake
    history: bool
    learn: bool
    replying: bool
    idempotency_key: str
    digest: bytes
    """Of the request, to tell a repeat from another request under the same key."""


def feed(
    streams: Streams,
    name: str,
    take_in: Callable[[Definition, Limits, float], Intake],
    *,
    history: bool = False,
    learn: bool = True,
    replying: bool = False,
    idempotency_key: str = "",
    digest: bytes = b"",
) -> Fed:
    """`take_in` is called again if the stream's settings turn out to have changed."""
    intake = None
    if definition := streams.likely_definition(name):
        with suppress(Refusal):
            intake = take_in(definition, streams.limits, time.time())
    for _ in range(_MOST_ATTEMPTS):
        intake = intake or take_in(streams.read(name).definition, streams.limits, time.time())
        with suppress(Outdated):
            tally, *rest = streams.ask(name, _feed, intake, history, learn, replying, idempotency_key, digest)
            return Fed(Tally(*tally), *rest)
        intake = None
    raise Busy(f"the settings of stream {name!r} keep changing under this request; try again")


def _how_many_together(waiting: Sequence[Sequence[Any]]) -> int:
    """A commit costs far more than a small batch does, so the busier a stream is, the less each request costs."""
    records, keys, manner = 0, set(), tuple(waiting[0][1:3])
    for count, (intake, history, learn, _, key, _) in enumerate(waiting):
        records += len(intake.batch.keys)
        if count and (records > _MOST_RECORDS_TOGETHER or key in keys or (history, learn) != manner):
            return count
        if intake.batch.ended_keys:  # A key's end must take effect before any later record of it.
            return count + 1
        if key:
            keys.add(key)
    return len(waiting)


@operation(changes=True, how_many=_how_many_together)
def _feed(owner: Owner, calls: Sequence[Sequence[Any]]) -> list[Fed | Exception]:
    requests = list(map(_Request._make, calls))
    keys = [request.idempotency_key for request in requests if request.idempotency_key]
    digests = receipts.read_digests(owner.context.redis, owner.name, keys)
    owner.prepare_to_feed()
    # The batch that settles a stream's fields goes alone.
    groups = [requests] if owner.definition.started else [[request] for request in requests]
    return [result for group in groups for result in _feed_together(owner, group, digests)]


def _feed_together(owner: Owner, requests: list[_Request], digests: dict[str, bytes]) -> list[Fed | Exception]:
    settled = [_without_feeding(owner, request, digests.get(request.idempotency_key)) for request in requests]
    new = [request for request, result in zip(requests, settled, strict=True) if result is None]
    outcomes = owner.feed([each.intake for each in new], history=new[0].history, learn=new[0].learn) if new else []
    fed = (_result(owner, request, outcome) for request, outcome in zip(new, outcomes, strict=True))
    return [next(fed) if result is None else result for result in settled]


def _without_feeding(owner: Owner, request: _Request, earlier_digest: bytes | None) -> Fed | Exception | None:
    """The result of a repeat, or of a batch that was read under other settings."""
    if earlier_digest is None or not earlier_digest.startswith(owner.definition.identity.encode()):
        return None if request.intake.fits(owner.definition) else Outdated()
    if earlier_digest != _digest(owner, request):
        return Unusable("this Idempotency-Key was used for another body or other options; give each request its own")
    if reply := receipts.read_reply(owner.context.redis, owner.name, request.idempotency_key):
        return Fed(Tally(), reply, None)
    return Conflict(
        "this request was already applied, so do not send it again; its reply is no longer kept, because later "
        f"replies took more bytes than {owner.limits.named('idempotency_bytes')}"
    )


def _result(owner: Owner, request: _Request, outcome: Outcome) -> Fed:
    reply = outcome.reply() if request.replying else b""
    if request.idempotency_key:
        owner.writes += receipts.keep(owner.name, request.idempotency_key, _digest(owner, request), reply, owner.limits)
    return Fed(outcome.tally(), reply, next(reversed(outcome.faults.values())).message if outcome.faults else None)


def _digest(owner: Owner, request: _Request) -> bytes:
    # With the stream's identity in it, a receipt means nothing to a later stream of the same name.
    return owner.definition.identity.encode() + request.digest
