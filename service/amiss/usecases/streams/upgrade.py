"""Rewrites a stream that an earlier release stored, in one commit. `engine/migration/` knows what its bytes mean."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from amiss.records.pacing import in_pieces, paced
from amiss.store import alerts, format_2, log, streams
from amiss.store.lease import Lease, Write
from amiss.store.stream_keys import stream_keys
from amiss.store.streams import StoredStream
from amiss.usecases.engine import verdicts
from amiss.usecases.engine.alerts import ANOMALY
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.migration import format_2 as migration_2
from amiss.usecases.engine.migration import format_3 as migration_3
from amiss.usecases.engine.migration.warm_start import PastAlerts
from amiss.usecases.replies import Document
from amiss.usecases.streams.context import Context

_FIELDS_AT_A_TIME = 20


def upgrade(context: Context, name: str, lease: Lease, stored: StoredStream) -> None:
    if not stored.status:
        # Stored again, it has a format that 0.1.0 refuses. So none of that release writes while this reads.
        lease.commit(streams.describe(stored.definition))
    context.schedule.bring_forward(name, lease.now())
    lease.commit(
        _from_format_3(context, name, lease, stored) if stored.status else _from_format_2(context, name, stored)
    )
    context.outbox.watch(name)


def _from_format_3(context: Context, name: str, lease: Lease, stored: StoredStream) -> Iterator[Write]:
    pages, entries = log.read_pages(context.redis, name), log.read_entries(context.redis, name)
    still_open = chain.from_iterable(context.alerts.open_pages(name))
    past_alerts, judged = _anomalies(context, name)
    engine = migration_3.restore(context.limits, stored.status, pages, entries, still_open, past_alerts, lease.now())
    for alert in paced(judged):
        verdicts.mark_history(engine, alert, context.alerts.get(name, alert["id"])[1])
    cut = log.trim(lease.position)
    yield from _whole(context, engine)
    yield cut


def _from_format_2(context: Context, name: str, stored: StoredStream) -> Iterator[Write]:
    engine = migration_2.begin(stored.definition or {}, context.limits, *format_2.read_counts(context.redis, name))
    past_alerts, _ = _anomalies(context, name)
    for keys in format_2.read_keys(context.redis, name):
        for piece in in_pieces(keys, 1 + _FIELDS_AT_A_TIME // len(engine.definition.fields or [""])):
            migration_2.add_keys(engine, [migration_2.StoredKey(*key) for key in piece], past_alerts)
    yield "unlink", stream_keys(name).outbox, stream_keys(name).outbox_alerts
    for some in context.alerts.all_pages(name):
        closed = (alert for alert in some if alert["state"] == "closed")
        yield from alerts.store(map(migration_2.upgraded_alert, closed), context.limits)
    yield from _whole(context, engine)
    yield format_2.removal(name)


def _anomalies(context: Context, name: str) -> tuple[PastAlerts, list[Document]]:
    """The closed ones in brief, and those that have a verdict, oldest first."""
    past_alerts, judged = defaultdict(list), []
    for some in paced(context.alerts.all_pages(name)):
        for alert in (migration_2.upgraded_alert(each) for each in some if each["kind"] == ANOMALY):
            if alert["state"] == "closed":
                brief = {part: alert[part] for part in ("time", "ended_time", "reason")} | {
                    "fields": alert["fields"][:1]
                }
                past_alerts[alert["key"]].append(brief)
            judged += [alert] if alert["verdict"] else []
    return past_alerts, judged[::-1]


def _whole(context: Context, engine: Engine) -> Iterator[Write]:
    """The alerts that have changed, a log that starts anew, and every page."""
    yield from alerts.store(engine.drain().alerts, context.limits)
    engine.ledger.touch_all()
    pages = engine.begin_checkpoint()
    restart = engine.drain()
    yield from map(log.append, restart.entries)
    for number in paced(pages):
        yield log.store_page(number, engine.dump_page(number))
    yield from streams.describe(engine.definition.to_document(), restart.status)
