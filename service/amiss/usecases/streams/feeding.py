"""Feeds batches to a stream: read their keys, run the detector, and commit everything at once."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from amiss.errors import Conflict, Unusable
from amiss.records.batch import joined
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import COUNTS, Snapshot
from amiss.usecases.streams.access import StreamAccess, definition_of
from amiss.usecases.streams.attempt import Attempt
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.lines import Lines
from amiss.usecases.streams.requests import FeedRequest, FeedResult, earlier_result, receipt_for
from amiss.usecases.streams.troubles import Troubles

_MOST_REQUESTS_TOGETHER, _MOST_RECORDS_TOGETHER = 256, 4096


class Feeder:
    def __init__(self, access: StreamAccess) -> None:
        self._access, self._lines = access, Lines(_how_many_together, self._feed_together)

    def feed(self, name: str, request: FeedRequest) -> FeedResult:
        if request.history and not request.learn:
            raise Unusable("history and learn=false contradict each other: such records would neither teach nor alert")
        return self._lines.join(name, request)

    def _feed_together(self, name: str, requests: Sequence[FeedRequest]) -> list[FeedResult]:
        attempt: Attempt | None = None

        def work(snapshot: Snapshot) -> tuple[Change | None, list[FeedResult]]:
            nonlocal attempt
            definition, attempt = definition_of(snapshot), None
            if len(requests) > 1 and not definition.started:
                raise Conflict("the batch that settles a stream's fields goes alone")
            earlier = [earlier_result(request, snapshot, definition, self._access.limits) for request in requests]
            new = [request for request, result in zip(requests, earlier, strict=True) if not result]
            attempt, results = self._judge(new, snapshot, definition) if new else (None, [])
            return attempt.change if attempt else None, [result or results.pop(0) for result in earlier]

        results = self._access.store.transact(name, work, _idempotency_keys(requests))
        if attempt:
            attempt.remember()
        return results

    def _judge(
        self, requests: Sequence[FeedRequest], snapshot: Snapshot, stored: Definition
    ) -> tuple[Attempt | None, list[FeedResult]]:
        """As one batch, one request's records after another's. The attempt is None if it has nothing to commit."""
        intakes = [request.take_in(stored, self._access.limits, snapshot.now) for request in requests]
        definition, batch = intakes[0].definition.upgraded(), joined([intake.batch for intake in intakes])
        history, teach = requests[0].history, requests[0].learn and definition.settings.learn
        attempt = Attempt(self._access, snapshot, definition, batch, teach=teach, alert=not history)
        outcomes, change = attempt.run().split([request.size for request in requests]), attempt.change
        results, troubles = [], Troubles(snapshot)
        for request, intake, outcome in zip(requests, intakes, outcomes, strict=True):
            warnings = [*intake.warnings, *troubles.note(intake.missed_fields, outcome.faults, request.size, change)]
            if history and not teach:
                warnings.append("the stream's learn setting is false, so this history taught it nothing")
            reply = partial(outcome.reply, intake.ignored_fields, warnings)
            if request.idempotency_key:
                change.receipts[request.idempotency_key] = receipt = receipt_for(request, definition, reply())
                reply = partial(bytes, receipt.reply)
            results.append(FeedResult(outcome.tally(), reply))
        change.counts = {count: sum(getattr(result.tally, count) for result in results) for count in COUNTS}
        change.definition = None if definition is stored else definition.to_document()
        return attempt if batch.keys or change.quieted or change.receipts else None, results


def _how_many_together(waiting: Sequence[FeedRequest]) -> int:
    records, keys = waiting[0].size, set[str]()
    for count, (last, request) in enumerate(pairwise(waiting[:_MOST_REQUESTS_TOGETHER]), 1):
        records += request.size
        keys.update(_idempotency_keys([last]))
        # A key's end must take effect before any later record of it.
        alike = (request.history, request.learn) == (last.history, last.learn) and not last.ends_keys
        if records > _MOST_RECORDS_TOGETHER or request.idempotency_key in keys or not alike:
            return count
    return min(len(waiting), _MOST_REQUESTS_TOGETHER)


def _idempotency_keys(requests: Sequence[FeedRequest]) -> list[str]:
    return [request.idempotency_key for request in requests if request.idempotency_key]
