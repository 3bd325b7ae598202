"""What changed in a stretch of time, over the streams of a scope, whichever workers own them."""

import math
import time

from gevent.pool import Pool

from amiss.errors import NotFound, Refusal
from amiss.records.times import iso_time
from amiss.usecases.engine import changed_keys
from amiss.usecases.replies import Document
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams

_USUAL_SECONDS = 900
_STREAMS_AT_A_TIME = 4


def list_changes(
    streams: Streams,
    limit: int = 20,
    since: float | None = None,
    until: float = math.inf,
    scope: str | None = None,
    stream: str | None = None,
) -> Document:
    """One stream that cannot answer does not hide the others, unless it alone was asked for."""
    if since is None:
        since = (time.time() if math.isinf(until) else until) - _USUAL_SECONDS
    found: list[Document] = []
    warnings: list[str] = []

    def search(name: str) -> None:
        if scope not in (None, streams.read(name).definition.settings.scope):
            return
        first: int | None = 0
        while first is not None:
            above = found[-1]["score"] if len(found) == limit else 0
            some, first = streams.ask(name, _search_a_piece, first, since, until, limit, above)
            found.extend({"stream": name} | each for each in some)
            found.sort(key=lambda each: (-each["score"], each["stream"], each["key"]))
            del found[limit:]

    def try_to_search(name: str) -> None:
        try:
            search(name)
        except NotFound:  # It was deleted meanwhile.
            pass
        except Refusal as refusal:
            warnings.append(f"stream {name!r} is left out: {refusal}")

    if stream:
        search(stream)
    else:
        Pool(_STREAMS_AT_A_TIME).map(try_to_search, streams.store.names())
    times = {"since": iso_time(since), "until": None if math.isinf(until) else iso_time(until)}
    return times | {"changes": found, "warnings": sorted(warnings)}


@operation(changes=False)
def _search_a_piece(
    owner: Owner, first: int, since: float, until: float, most: int, above: float
) -> tuple[list[Document], int | None]:
    """The stream's senders are served between two of these calls."""
    return changed_keys.search_a_piece(owner.engine.ledger, first, since, until, most, above)
