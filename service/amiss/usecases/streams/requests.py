"""A request to feed a stream, its result, and how a repeat of it is told."""

from collections.abc import Callable
from typing import NamedTuple

from amiss.errors import Conflict, Unusable
from amiss.settings import Limits
from amiss.store.stream_snapshot import Receipt, Snapshot
from amiss.usecases.replies import Tally
from amiss.usecases.streams.definition import Definition
from amiss.usecases.streams.intake import Intake


class FeedRequest(NamedTuple):
    take_in: Callable[[Definition, Limits, float], Intake]
    size: int
    idempotency_key: str = ""
    digest: bytes = b""
    """Of the request, to tell a repeat from another request under the same key."""
    history: bool = False
    learn: bool = True
    ends_keys: bool = False


class FeedResult(NamedTuple):
    tally: Tally
    reply: Callable[[], bytes]
    """Makes the JSON, for a caller that wants it."""


def receipt_for(request: FeedRequest, definition: Definition, reply: bytes) -> Receipt:
    # With the stream's identity in it, a receipt means nothing to a later stream of the same name.
    return Receipt(definition.identity.encode() + request.digest, reply)


def earlier_result(
    request: FeedRequest, snapshot: Snapshot, definition: Definition, limits: Limits
) -> FeedResult | None:
    """None unless the request is a repeat."""
    receipt = snapshot.receipts.get(request.idempotency_key)
    if receipt is None or not receipt.digest.startswith(definition.identity.encode()):
        return None
    if receipt != receipt_for(request, definition, receipt.reply):
        raise Unusable("this Idempotency-Key was used for another body or other options; give each request its own")
    if not receipt.reply:
        raise Conflict(
            "this request was already applied, so do not send it again; its reply is no longer kept, because later "
            f"replies took more bytes than {limits.named('idempotency_bytes')}"
        )
    return FeedResult(Tally(), lambda: receipt.reply)
