"""Feeds batches to a stream: read their keys, run the detector, and commit everything at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from amiss.errors import Conflict, Unusable
from amiss.records.batch import joined
from amiss.settings import Limits
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import COUNTS, Receipt, Snapshot
from amiss.usecases.replies import Tally
from amiss.usecases.streams.attempt import Attempt
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.intake import Intake
from amiss.usecases.streams.keeper import Keeper, definition_of
from amiss.usecases.streams.lines import Lines
from amiss.usecases.streams.troubles import Troubles

_MOST_REQUESTS_TOGETHER, _MOST_RECORDS_TOGETHER = 256, 4096


class Feeding(NamedTuple):
    """One request to feed a stream."""

    take_in: Callable[[Definition, Limits, float], Intake]
    size: int
    idempotency_key: str = ""
    digest: bytes = b""
    """Of the request, to tell a repeat from another request under the same key."""
    history: bool = False
    learn: bool = True


class Fed(NamedTuple):
    tally: Tally
    reply: Callable[[], bytes]
    """Makes the JSON, for a caller that wants it."""


# What to commit, if anything; each request's result; and the attempt to remember once it is committed.
_Worked = tuple[Change | None, tuple[list[Fed], Attempt | None]]


class Feeder:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._lines = keeper, Lines(_how_many_together, self._feed_together)

    def feed(self, name: str, request: Feeding) -> Fed:
        if request.history and not request.learn:
            raise Unusable("history and learn=false contradict each other: such records would neither teach nor alert")
        return self._lines.join(name, request)

    def _feed_together(self, name: str, requests: Sequence[Feeding]) -> list[Fed]:
        keys = [request.idempotency_key for request in requests if request.idempotency_key]
        fed, committed = self._keeper.store.transact(name, partial(self._work_out, requests), keys)
        if committed:
            committed.remember()
        return fed

    def _work_out(self, requests: Sequence[Feeding], snapshot: Snapshot) -> _Worked:
        definition = definition_of(snapshot)
        if len(requests) > 1 and not definition.started:
            raise Conflict("the batch that settles a stream's fields goes alone")
        repeats = [_as_repeat(request, snapshot, definition, self._keeper.limits) for request in requests]
        new = [request for request, repeat in zip(requests, repeats, strict=True) if not repeat]
        change, (fed, attempt) = self._judge(new, snapshot, definition) if new else (None, ([], None))
        return change, ([repeat or fed.pop(0) for repeat in repeats], attempt)

    def _judge(self, requests: Sequence[Feeding], snapshot: Snapshot, stored: Definition) -> _Worked:
        """As one batch, one request's records after another's."""
        intakes = [request.take_in(stored, self._keeper.limits, snapshot.now) for request in requests]
        definition, batch = intakes[0].definition, joined([intake.batch for intake in intakes])
        history, teach = requests[0].history, requests[0].learn and definition.settings.learn
        attempt = Attempt(self._keeper, snapshot, definition, batch, teach=teach, alert=not history)
        change, outcome = attempt.run()
        if definition is not stored:
            change.definition = definition.to_document()
        fed, troubles = [], Troubles(snapshot)
        for request, intake, own in zip(
            requests, intakes, outcome.split([each.size for each in requests]), strict=True
        ):
            warnings = [*intake.warnings, *troubles.note(intake.missed_fields, own.faults, request.size, change)]
            if history and not teach:
                warnings.append("the stream's learn setting is false, so this history taught it nothing")
            fed.append(Fed(own.tally(), partial(own.reply, intake.ignored_fields, warnings)))
            if request.idempotency_key:
                receipt = Receipt(_digest_of(request, definition), fed[-1].reply())
                change.receipts[request.idempotency_key] = receipt
                fed[-1] = _replying(fed[-1].tally, receipt)
        change.counts = {count: sum(getattr(each.tally, count) for each in fed) for count in COUNTS}
        return (change, (fed, attempt)) if change.receipts or batch.keys or change.quieted else (None, (fed, None))


def _how_many_together(waiting: Sequence[Feeding]) -> int:
    first, records, keys = waiting[0], 0, set[str]()
    for count, request in enumerate(waiting[:_MOST_REQUESTS_TOGETHER]):
        records += request.size
        alike = (request.history, request.learn) == (first.history, first.learn)
        if count and (records > _MOST_RECORDS_TOGETHER or request.idempotency_key in keys or not alike):
            return count
        keys |= {request.idempotency_key} - {""}
    return min(len(waiting), _MOST_REQUESTS_TOGETHER)


def _digest_of(request: Feeding, definition: Definition) -> bytes:
    # With the stream's identity in it, a receipt means nothing to a later stream of the same name.
    return definition.identity.encode() + request.digest


def _as_repeat(request: Feeding, snapshot: Snapshot, definition: Definition, limits: Limits) -> Fed | None:
    receipt = snapshot.receipts.get(request.idempotency_key)
    if receipt is None or not receipt.digest.startswith(definition.identity.encode()):
        return None
    if receipt.digest != _digest_of(request, definition):
        raise Unusable("this Idempotency-Key was used for another body or other options; give each request its own")
    if not receipt.reply:
        raise Conflict(
            "this request was already applied, so do not send it again; its reply is no longer kept, because later "
            f"replies took more bytes than {limits.named('idempotency_bytes')}"
        )
    return _replying(Tally(), receipt)


def _replying(tally: Tally, receipt: Receipt) -> Fed:
    return Fed(tally, lambda: receipt.reply)
