"""Streams with a `query`: one worker asks Prometheus for each one's past, and then for every new step.

A claim in Redis picks that worker. The time of the last step is stored with each batch, so none is taken twice.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext

import msgspec

from amiss.errors import Busy, Conflict, NoRoom, NotFound, Unavailable
from amiss.store.claims import Claim
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake, Outdated, take_in_series
from amiss.usecases.engine.status import QUERY_FAILS
from amiss.usecases.prometheus.absences import Absences
from amiss.usecases.prometheus.client import Prometheus, Unanswered
from amiss.usecases.prometheus.paging import settled
from amiss.usecases.prometheus.reader import Page, Reader
from amiss.usecases.replies import Document, Tally
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Stream, Streams

_CLAIM_SECONDS, _LOOK_SECONDS, _LONGEST_RETRY_SECONDS = 8, 2, 15
_BACKFILLS_AT_ONCE, _STEPS_OF_A_BACKFILL = 2, 100
# What was missed for longer than this is learned as history. It is too old to page anybody for.
_NEWS_SECONDS = 3600

log = logging.getLogger(__name__)


class Asker:
    """One in each worker."""

    def __init__(self, streams: Streams, prometheus: Prometheus, count: Callable[[str, Tally], None]) -> None:
        self._streams, self._prometheus, self._count = streams, prometheus, count
        self._claims: dict[str, Claim] = {}
        self._claim_at: dict[str, float] = {}
        self._readers: dict[str, tuple[object, Reader]] = {}
        self._backfills = threading.Semaphore(_BACKFILLS_AT_ONCE)

    def tend(self) -> None:
        """Claims the streams that nobody asks for, and keeps those that it has."""
        now = time.monotonic()
        # A stream's owner comes first, so the asking moves with the stream, and no batch goes through Redis.
        self._claim_at = {
            name: self._claim_at.get(name, now if self._streams.is_here(name) else now + _LOOK_SECONDS)
            for name in self._streams.store.asking()
        }
        for name in [name for name, at in self._claim_at.items() if at <= now]:
            self._claim_at[name] = now + _LOOK_SECONDS
            if claim := self._claims.get(name):
                if not claim.take():
                    self._claims.pop(name, None)
                continue
            claim = Claim(self._streams.redis, f"amiss:lease:query:{name}", _CLAIM_SECONDS)
            if claim.seize() if name in self._streams.loaded else claim.take():
                self._claims[name] = claim
                threading.Thread(target=self._follow, args=(name, claim), name=f"query:{name}", daemon=True).start()

    def _follow(self, name: str, claim: Claim) -> None:
        failed_settings, retry_at, rest = None, 0.0, 0.0
        with claim:
            while self._claims.get(name) is claim and name in self._claim_at:
                pause: float = 1
                try:
                    stream = self._streams.read(name)
                    settings = stream.definition.settings
                    if settings.query and (settings != failed_settings or time.monotonic() >= retry_at):
                        if (next_step := self._ask_or_warn(stream)) is not None:
                            rest, pause = 0, min(max(next_step - time.time(), 0), _LOOK_SECONDS)
                        else:
                            rest = min(2 * rest + 1, _LONGEST_RETRY_SECONDS, settings.step)
                            failed_settings, retry_at = settings, time.monotonic() + rest
                except NoRoom:
                    pause = _LONGEST_RETRY_SECONDS
                except (Busy, Conflict, NotFound, Outdated, Unavailable):
                    pass  # The stream has changed, or Redis is away. The next look tells.
                except Exception:
                    log.exception("Asking Prometheus for stream %s failed", name)
                    pause = _LONGEST_RETRY_SECONDS
                time.sleep(pause)
            if self._claims.get(name) is claim:
                del self._claims[name]
            self._readers.pop(name, None)

    def _ask_or_warn(self, stream: Stream) -> float | None:
        """When the next step is due, or None if the query fails."""
        try:
            return self._catch_up(stream)
        except Unanswered as error:
            warning = f"the query fails: {error}"
        if "warning" not in stream.notes:
            log.warning("In stream %s, %s", stream.name, warning)
        if stream.notes.get("warning") != warning:
            self._streams.ask(stream.name, _warn, _asked(stream.definition), warning)
        return None

    def _catch_up(self, stream: Stream) -> float:
        settings, cursor = stream.definition.settings, stream.notes.get("cursor")
        step, now = int(settings.step), time.time()
        last = settled(self._prometheus, now, step)
        after = max(0, last - max(settings.backfill, step)) if cursor is None else cursor
        after = int(after // step * step)
        history_until = stream.notes.get("history_until", last - step)
        live_after = max(after, int(max(history_until, last - _NEWS_SECONDS) // step * step))
        # A reader remembers the latest steps. It is kept only after a success, and a new one asks for them again.
        made_for = [*_asked(stream.definition), step, settings.silent_after]
        kept_for, reader = self._readers.pop(stream.name, (None, None))
        if reader is None or (kept_for, reader.after) != (made_for, cursor):
            absences = msgspec.convert(stream.notes.get("absences", {}), Absences)
            reader = Reader(self._prometheus, settings.query or "", step, after, settings.silent_after, absences)
        with self._backfills if last - after > _STEPS_OF_A_BACKFILL * step else nullcontext():
            for until, history in ((live_after, True), (last, False)):
                with closing(reader.pages(until, by_series=history)) as pages:
                    for page in pages:
                        notes = {"history_until": history_until, "absences": msgspec.to_builtins(reader.absences)}
                        self._feed(stream, page, history, cursor, notes)
                        cursor = page.last
        self._readers[stream.name] = made_for, reader
        return last + step + self._prometheus.delay(now)

    def _feed(self, stream: Stream, page: Page, history: bool, cursor: int | None, notes: Document) -> None:
        intake = take_in_series(page.batch, stream.definition, self._streams.limits, time.time())
        notes = notes | {"cursor": page.last, "remarks": page.warnings or None}
        tally = self._streams.ask(stream.name, _feed_page, intake, history, bool(page.steps_in_gaps), cursor, notes)
        self._count("query", Tally(*tally))


def _asked(definition: Definition) -> list[str | None]:
    return [definition.identity, definition.settings.query]


@operation(changes=True)
def _feed_page(owner: Owner, intake: Intake, history: bool, in_gap: bool, cursor: int | None, notes: Document) -> Tally:
    if (_asked(owner.definition), owner.notes.get("cursor")) != (_asked(intake.definition), cursor):
        raise Conflict("the query has changed, or another worker has taken these steps")
    status = owner.engine.status
    if in_gap and status.last_success:  # No series is silent while Prometheus scrapes nothing.
        owner.engine.note_downtime(status.last_success, owner.now)
    (outcome,) = owner.feed([intake], history=history)
    status.note_answer(owner.now, owner.definition.settings.step)
    if not owner.definition.started:
        notes = notes | {"remarks": [*(notes["remarks"] or ()), "the query has given no values yet"]}
    owner.note(warning=None, **notes)
    return outcome.tally()


@operation(changes=True)
def _warn(owner: Owner, asked: list[str | None], warning: str) -> None:
    if _asked(owner.definition) == asked:
        owner.note(warning=warning)
        owner.engine.status.fault = QUERY_FAILS
