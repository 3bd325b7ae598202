"""The backtest of a file. It is read twice: for a sample, and for its records."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

from amiss.cli.backtest import terminal
from amiss.cli.backtest.ordered import OrderedRecords
from amiss.cli.backtest.plan import Plan, plan_of
from amiss.cli.backtest.sample import sample_of
from amiss.errors import Unusable
from amiss.records.batch import Batch
from amiss.records.files import RecordFile
from amiss.records.json.series import SERIES, TIME
from amiss.records.names import rejoined
from amiss.records.prometheus.series import FIELD
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.backtest.replay import Replay
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.replies import Document

_LISTS_OF_FIELDS = ("fields", "exclude", "key_field", "counters")


def replay_file(
    name: str,
    flags: dict[str, Any],
    settings: dict[str, Any],
    limits: Limits,
    start: Callable[[dict[str, Any]], Replay],
) -> tuple[Replay, Document]:
    """`start` takes the settings that the file settles."""
    with _temporary_files(3) as (copy, spill, places):
        file = flags["file"]
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            file = copy
        source = RecordFile(file, name, limits, flags["encoding"], flags["decimal"], flags["sheet"], settings["fields"])
        given = StreamSettings(**{setting: value for setting, value in settings.items() if value is not None})
        named = [*given.label_fields, *given.fields_named, *(given.fields or ()), *given.exclude]
        sample = sample_of(_tables(source, named, flags["date_order"], "Surveying"))
        lists: dict[str, Any] = {
            name: rejoined(settings[name], sample.names) for name in _LISTS_OF_FIELDS if settings[name]
        }
        given = replace(given, **lists)
        plan = plan_of(sample, given, limits)
        tables = sample.tables if sample.share == 1 else _tables(source, named, flags["date_order"], "Reading")
        labels = {"time_field": plan.time_field, "key_field": plan.key_field or None, "counters": plan.counters}
        replay = start({} if plan.holds_series else labels | {"fields": plan.fields, "exclude": None})
        if plan.time_field:
            outcome = _in_order(tables, plan, replay, OrderedRecords(plan, given.timezone, limits, spill, places))
        else:
            for table in tables:
                replay.feed(table)
            outcome = replay.outcome() | {"chosen": plan.chosen}
    return replay, outcome | labels | {"ignored_fields": plan.ignored, "warnings": plan.warnings + outcome["warnings"]}


@contextmanager
def _temporary_files(count: int) -> Iterator[list[IO[bytes]]]:
    try:
        with ExitStack() as stack:
            yield [stack.enter_context(tempfile.TemporaryFile()) for _ in range(count)]
    except OSError as error:
        raise Unusable(f"cannot use a temporary file ({error.strerror}); set TMPDIR to a folder with room") from None


def _tables(source: RecordFile, named: Sequence[str], date_order: str | None, doing: str) -> Iterator[Table]:
    with terminal.progress(doing, source.file.seek(0, os.SEEK_END), "B") as reach:
        for table in source.tables():
            table.respell(named)
            table.date_order = date_order or table.date_order
            yield table
            reach(source.file.tell())


def _in_order(tables: Iterable[Table], plan: Plan, replay: Replay, ordered: OrderedRecords) -> Document:
    for table in tables:
        ordered.add(table)
    with terminal.progress("Judging", ordered.sorter.size, " records") as reach:
        done = 0
        for table in ordered.tables():
            if plan.holds_series:
                replay.feed_series(Batch(list(table.cells(SERIES)), table.column(TIME).values, *table.numbers([FIELD])))
            else:
                replay.feed(table)
            reach(done := done + table.size)
    outcome = replay.outcome()
    ordered.restore(outcome)
    return outcome | {
        "chosen": plan.chosen + ["The records were put in order of time."] * (not ordered.sorter.was_in_order)
    }
