"""A backtest's progress and outcome, as a terminal shows them."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

import click
import orjson

from amiss.cli.text import printable
from amiss.records.faults import Fault
from amiss.usecases.engine.alerts import describe
from amiss.usecases.replies import Document

_MOST_ERRORS_SHOWN = 5
_MOST_NAMES_SHOWN = 12
_WIDEST_PADDING = 40


@contextmanager
def progress(doing: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with how much is done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    # Some terminals, as in CI, give their size as 0, and tqdm would draw nothing.
    columns, rows = (None, None) if all(os.get_terminal_size(sys.stderr.fileno())) else (79, 24)
    with tqdm(desc=doing, total=total, unit=unit, unit_scale=True, leave=False, ncols=columns, nrows=rows) as bar:
        yield lambda done: bar.update(done - bar.n)


def show(outcome: Document, as_json: bool) -> None:
    """The result goes to standard output, and what went wrong along the way to standard error."""
    if as_json:
        click.echo(_json(outcome))
    else:
        click.echo("\n".join([*_table(outcome["alerts"]), *page_table(outcome["incidents"]), *_summary(outcome)]))
    errors = outcome["errors"][:_MOST_ERRORS_SHOWN]
    notes = [f"Skipped {Fault(error['field'], error['message']).sentence(error['index'] + 1)}" for error in errors]
    if more := outcome["skipped"] - len(errors):
        notes.append(f"Skipped {more:,} more.")
    for note in [*notes, *(f"Warning: {warning}" for warning in outcome["warnings"])]:
        click.echo(printable(note), err=True)


def show_streams(outcome: Document, as_json: bool) -> None:
    """Of `--config`."""
    if as_json:
        click.echo(_json(outcome))
    elif "against" in outcome:
        click.echo("\n".join(_differences(outcome["against"])))
    else:
        streams = outcome["streams"]
        columns = {"Stream": list(streams)} | {
            count.title(): [f"{each[count]:,}" for each in streams.values()]
            for count in ("keys", "records", "alerts", "pages")
        }
        alerts, incidents = _counted(len(outcome["alerts"]), "alert"), _counted(len(outcome["incidents"]), "incident")
        total = f"{alerts} in {incidents}, of which {outcome['pages']:,} would page."
        click.echo("\n".join([*page_table(outcome["incidents"]), *_aligned(columns), total]))
    for warning in outcome["warnings"]:
        click.echo(printable(f"Warning: {warning}"), err=True)


def _differences(against: Document) -> list[str]:
    kinds = ("added", "removed", "moved")
    pages = sorted(((kind, page) for kind in kinds for page in against[kind]), key=lambda each: each[1]["time"] or "")
    columns = {
        "Change": [kind for kind, _ in pages],
        "Paged (UTC)": [_time(page["paged_time"]) for _, page in pages],
        "Before": [_time(page.get("paged_time_before")) for _, page in pages],
        "First suspect": [printable(page["title"]) for _, page in pages],
    }
    counts = ", ".join(f"{len(against[kind]):,} {kind}" for kind in kinds)
    return [*_aligned(columns), f"Pages: {counts}, {against['same']:,} the same."]


def _json(outcome: Document) -> str:
    # orjson turns infinities into null; json escapes all but ASCII, which a terminal could take for commands.
    return json.dumps(orjson.loads(orjson.dumps(outcome)), indent=2)


def _table(alerts: Sequence[Document]) -> list[str]:
    columns = {
        "Opened (UTC)": [_time(alert["time"]) for alert in alerts],
        "Record": ["" if alert["index"] is None else str(alert["index"] + 1) for alert in alerts],
        "Key": [printable(alert["key"]) for alert in alerts],
        "Severity": [alert["severity"] for alert in alerts],
        "Lasted": list(map(_lasted, alerts)),
        "Ended": [alert["reason"] or "still open" for alert in alerts],
        "Why": [printable(describe(alert | {"reason": None})) for alert in alerts],
    }
    return _aligned(columns)


def page_table(incidents: Sequence[Document]) -> list[str]:
    """Of those that page."""
    pages = [incident for incident in incidents if incident["page"]]
    columns = {
        "Paged (UTC)": [_time(page["paged_time"]) for page in pages],
        "Incident": [str(page["id"]) for page in pages],
        "Alerts": [f"{page['alert_count']:,}" for page in pages],
        "First suspect": [printable(page["title"]) for page in pages],
    }
    return _aligned(columns)


def _time(time: str | None) -> str:
    return (time or "").replace("T", " ").removesuffix("Z")


def _aligned(columns: Mapping[str, list[str]]) -> list[str]:
    """Empty columns are left out."""
    if not (shown := [[title, *cells] for title, cells in columns.items() if any(cells)]):
        return []
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in shown]
    header, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*shown, strict=True))
    return [click.style(header, bold=True), *lines, ""]


def _lasted(alert: Document) -> str:
    if alert["state"] == "open":
        return ""
    if alert["time"] is None:
        return _counted(alert["closed_index"] - alert["index"], "record")
    lasted = datetime.fromisoformat(alert["ended_time"] or alert["closed_time"]) - datetime.fromisoformat(alert["time"])
    return str(timedelta(seconds=round(lasted.total_seconds())))


def _summary(outcome: Document) -> list[str]:
    keys = f" of {outcome['keys']:,} keys" if outcome["keys"] > 1 else ""
    counts = {name.replace("_", " "): outcome[name] for name in ("flagged", "warming_up", "late", "skipped")}
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "flagged")
    ignored = f" Ignored: {_names(outcome['ignored_fields'])}." if outcome["ignored_fields"] else ""
    incidents = _counted(len(outcome["incidents"]), "incident")
    read = outcome["records"] + outcome["late"] + outcome["skipped"]
    return [
        *([printable(" ".join(outcome["chosen"]))] if outcome["chosen"] else []),
        f"{_counted(len(outcome['alerts']), 'alert')} in {_counted(read, 'record')}{keys}: {parts}.",
        *([f"They make {incidents}, of which {outcome['pages']:,} would page."] if outcome["alerts"] else []),
        f"Learned: {_names(outcome['fields'])}.{ignored}",
    ]


def _names(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES_SHOWN
    return printable(", ".join(names[:_MOST_NAMES_SHOWN])) + (f" and {more:,} more" if more > 0 else "")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
