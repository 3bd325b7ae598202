"""Feeds a batch to a stream: read its keys, run the detector, and commit everything at once."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from amiss.errors import Conflict, Unusable
from amiss.settings import Limits
from amiss.store.stream_commit import Change
from amiss.store.stream_snapshot import COUNTS, Snapshot
from amiss.usecases.replies import Tally
from amiss.usecases.streams.attempt import Attempt
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.intake import Intake
from amiss.usecases.streams.keeper import Keeper, definition_of
from amiss.usecases.streams.troubles import Troubles


class Receipt(NamedTuple):
    idempotency_key: str
    digest: bytes
    """Of the request, to tell a repeat from another request under the same key."""


class TakeIn(Protocol):
    def __call__(self, definition: Definition, limits: Limits, now: float, /) -> Intake: ...


class Fed(NamedTuple):
    tally: Tally
    reply: Callable[[], bytes]
    """Makes the JSON, for a caller that wants it."""


def feed(
    keeper: Keeper,
    name: str,
    take_in: TakeIn,
    receipt: Receipt | None = None,
    *,
    history: bool = False,
    learn: bool = True,
) -> Fed:
    if history and not learn:
        raise Unusable("history and learn=false contradict each other: such records would neither teach nor alert")

    def work(snapshot: Snapshot) -> tuple[Change | None, tuple[Fed, Attempt | None]]:
        definition = definition_of(snapshot)
        # With the stream's identity in it, a receipt means nothing to a later stream of the same name.
        identity = definition.identity.encode()
        if receipt and (snapshot.earlier_digest or b"").startswith(identity):
            return None, (_repeated(snapshot, identity + receipt.digest, keeper.limits), None)
        intake, teach = take_in(definition, keeper.limits, snapshot.now), learn and definition.settings.learn
        attempt = Attempt(keeper, snapshot, intake, teach=teach, alert=not history)
        change, outcome = attempt.run()
        tally = outcome.tally()
        change.counts = {count: getattr(tally, count) for count in COUNTS}
        if intake.definition is not definition:
            change.definition = intake.definition.to_document()
        outcome.warnings += _note_troubles(snapshot, intake, change)
        if history and not teach:
            outcome.warnings.append("the stream's learn setting is false, so this history taught it nothing")
        if receipt:
            change.digest, change.reply = identity + receipt.digest, outcome.reply()
        fed = Fed(tally, lambda: change.reply or outcome.reply())
        return (change, (fed, attempt)) if receipt or intake.batch.keys or change.quieted else (None, (fed, None))

    fed, committed = keeper.store.transact(name, work, receipt.idempotency_key if receipt else None)
    if committed:
        committed.remember()
    return fed


def _repeated(snapshot: Snapshot, digest: bytes, limits: Limits) -> Fed:
    if snapshot.earlier_digest != digest:
        raise Unusable("this Idempotency-Key was used for another body or other options; give each request its own")
    if (reply := snapshot.earlier_reply) is None:
        raise Conflict(
            "this request was already applied, so do not send it again; its reply is no longer kept, because later "
            f"replies took more bytes than {limits.named('idempotency_bytes')}"
        )
    return Fed(Tally(), lambda: reply)


def _note_troubles(snapshot: Snapshot, intake: Intake, change: Change) -> list[str]:
    """The warnings that this batch calls for."""
    faults = intake.batch.faults
    if not (faults or intake.missed_fields):
        return []
    troubles = Troubles(snapshot)
    if intake.missed_fields:
        troubles.note_missed(intake.missed_fields)
    if faults:
        index, fault = next(reversed(faults.items()))
        change.last_error = fault.sentence(index)
        troubles.note_skipped(len(faults), len(intake.batch.keys), change.last_error)
    change.troubles = troubles.to_json()
    return troubles.warnings(since=snapshot.now)
