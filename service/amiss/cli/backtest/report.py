"""`--report`: which of a backtest's alerts, keys and fields go on its page."""

import io
import math
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from amiss.cli.backtest.page import standalone_page
from amiss.errors import Unusable
from amiss.usecases.backtest.traces import Recorder, View
from amiss.usecases.replies import Document

_MOST_ALERTS = 500
_MOST_FIELDS_BLAMED = 3
_MOST_KEYS = 20
_MOST_FIELDS = 12
_MOST_CHARTS = 100
_MOST_POINTS_A_CHART = 5000
_MOST_POINTS_IN_ALL = 40_000
_MOST_POINTS_A_CLOSE_UP = 400
_MOST_POINTS_IN_CLOSE_UPS = 60_000


def check_place(path: Path, records: io.BufferedReader | None) -> None:
    """Before the replay, which may be long."""
    if not os.path.isdir(path.parent):
        raise Unusable(f"cannot write the report, because there is no folder {path.parent}")
    if records and os.path.exists(path) and os.path.samestat(path.stat(), os.fstat(records.fileno())):
        raise Unusable("the report would overwrite the file of records; give --report another name")


@contextmanager
def recording() -> Iterator[Recorder]:
    try:
        with tempfile.TemporaryFile() as spill:
            yield Recorder(spill)
    except OSError as error:
        raise Unusable(
            f"cannot keep the report's records in a temporary file ({error.strerror}); set TMPDIR to a folder with room"
        ) from None


def write_report(
    path: Path, name: str, outcome: Document, rows: Mapping[str, int], recorder: Recorder, *, timed: bool
) -> None:
    """`rows` gives each key's row in the `recorder`."""
    alerts = outcome["alerts"]
    paging = {incident["id"] for incident in outcome["incidents"] if incident["page"]}

    def place(alert: Document) -> tuple[bool, float, float]:
        """A silence has no score."""
        return alert["incident"] not in paging, alert["p_value"] or 0, -(alert["score"] or 0)

    worst = sorted(alerts, key=place)[:_MOST_ALERTS]
    listed = [alert | {"fields": alert["fields"][:_MOST_FIELDS_BLAMED]} for alert in worst]
    fields = outcome["fields"]
    overviews = _overviews(fields, worst, rows)
    whole = {key for key, view in overviews.items() if recorder.size(view.row) <= view.points}
    unseen = [alert for alert in listed if alert["key"] not in whole]
    views = [*overviews.values(), *_close_ups(fields, unseen, rows, timed)]
    charts = [
        {"key": key, "names": [fields[column] for column in view.columns]} | trace
        for key, view, trace in zip(
            [*overviews, *(alert["key"] for alert in unseen)], views, recorder.traces(views), strict=True
        )
    ]
    for alert, chart in zip(unseen, charts[len(overviews) :], strict=True):
        alert["close_up"] = chart
    data = outcome | {
        "file": name,
        "timed": timed,
        "alert_count": len(alerts),
        "incidents": [{"id": number, "page": True} for number in sorted(paging)],
        "alerts": sorted(listed, key=lambda alert: _places(alert, timed)),
        "charts": charts[: len(overviews)],
    }
    try:
        path.write_text(standalone_page(data), encoding="utf-8")
    except OSError as error:
        raise Unusable(f"cannot write the report to {path} ({error.strerror}); choose another place") from None


def _overviews(fields: list[str], alerts: list[Document], rows: Mapping[str, int]) -> dict[str, View]:
    """The keys with the most alerts, and for each the fields that took the most blame."""
    charts_a_key = min(len(fields), _MOST_FIELDS) + 1  # The score has one too.
    alerted = [key for key, _ in Counter(alert["key"] for alert in alerts).most_common()]
    keys = list(dict.fromkeys([*alerted, *rows]))[: min(_MOST_KEYS, _MOST_CHARTS // charts_a_key)]
    points = min(_MOST_POINTS_IN_ALL // (charts_a_key * len(keys)), _MOST_POINTS_A_CHART)
    return {
        key: View(rows[key], _most_blamed(fields, [alert for alert in alerts if alert["key"] == key]), points)
        for key in keys
    }


def _close_ups(fields: list[str], alerts: list[Document], rows: Mapping[str, int], timed: bool) -> list[View]:
    """Each alert's own fields, around it."""
    charts = sum(len(alert["fields"]) + 1 for alert in alerts)
    return [
        View(
            rows[alert["key"]],
            [fields.index(field["name"]) for field in alert["fields"]],
            min(_MOST_POINTS_IN_CLOSE_UPS // charts, _MOST_POINTS_A_CLOSE_UP),
            _places(alert, timed),
        )
        for alert in alerts
    ]


def _places(alert: Document, timed: bool) -> tuple[float, float]:
    """Where it opened and closed, as the recorder has them."""
    if not timed:
        return alert["index"], alert["closed_index"] or math.inf
    opened, closed = alert["time"], alert["closed_time"]
    return datetime.fromisoformat(opened).timestamp(), datetime.fromisoformat(
        closed
    ).timestamp() if closed else math.inf


def _most_blamed(fields: list[str], alerts: list[Document]) -> list[int]:
    blame: defaultdict[str, float] = defaultdict(float)
    for alert in alerts:
        for field in alert["fields"]:
            blame[field["name"]] += field["share"]
    return sorted(range(len(fields)), key=lambda column: -blame[fields[column]])[:_MOST_FIELDS]
