"""`--config`: the streams of a file are replayed together, and share incidents as they would in the service."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import IO, Any

import click

from amiss.cli.backtest import terminal
from amiss.cli.backtest.comparison import compare_pages
from amiss.cli.backtest.of_file import replay_file
from amiss.cli.backtest.plan import NONE
from amiss.cli.backtest.prometheus import NoValues, replay_prometheus
from amiss.cli.backtest.run import read_limits, read_model, starter
from amiss.cli.configuration.files import read_streams
from amiss.errors import Refusal, Unusable
from amiss.usecases.backtest.incidents import incidents_of
from amiss.usecases.backtest.replay import Replay
from amiss.usecases.engine.definition import StreamSettings
from amiss.usecases.replies import Document

_COUNTS = ("keys", "records", "flagged", "warming_up", "late", "skipped")


class _LeftOut(Exception):
    """This stream cannot be replayed from this source, but the others may be."""


def run_config(config: tuple[IO[bytes], ...], against: tuple[IO[bytes], ...], as_json: bool, **flags: Any) -> None:
    streams, others = read_streams(config), read_streams(against)
    with ExitStack() as stack:
        if file := flags["file"]:
            flags["name"] = click.format_filename(file.name, shorten=True)
            if not file.seekable():  # Each stream reads it anew.
                shutil.copyfileobj(file, copy := stack.enter_context(tempfile.TemporaryFile()))
                flags["file"] = copy
        backtests = _Backtests(flags)
        outcome = backtests.outcome(streams)
        if not outcome["streams"]:
            raise Unusable("; ".join(["no stream can be backtested", *outcome["warnings"]]))
        if against:
            other = backtests.outcome(others)
            outcome["against"] = compare_pages(outcome, other)
            outcome["warnings"] += [
                f"in --against, {each}" for each in other["warnings"] if each not in outcome["warnings"]
            ]
    terminal.show_streams(outcome, as_json)


class _Backtests:
    """Every stream is replayed over the same time, and one that is alike in both files only once."""

    def __init__(self, flags: dict[str, Any]) -> None:
        self._flags, self._limits, self._now = flags, read_limits(), time.time()
        self._model = read_model(flags["model"], self._limits) if flags["model"] else None
        self._done: dict[str, tuple[Document, Replay, Document]] = {}

    def outcome(self, streams: Mapping[str, Document]) -> Document:
        replays, counts, warnings = {}, {}, []
        for name, settings in streams.items():
            try:
                if name not in self._done or self._done[name][0] != settings:
                    self._done[name] = settings, *self._replay(name, settings)
            except (_LeftOut, NoValues) as cause:
                warnings.append(f"stream {name} is left out: {cause}")
                continue
            except Refusal as refusal:
                raise type(refusal)(f"stream {name}: {refusal}") from None
            _, replays[name], outcome = self._done[name]
            counts[name] = {count: outcome[count] for count in _COUNTS} | {"alerts": len(outcome["alerts"])}
            skipped = [
                f"{outcome['skipped']:,} records were skipped, as for this: {error['message']}"
                for error in outcome["errors"][:1]
            ]
            warnings += [f"stream {name}: {warning}" for warning in (*outcome["warnings"], *skipped)]
        incidents = incidents_of(replays)
        pages = [incident for incident in incidents if incident["page"]]
        for name, own in counts.items():
            own["pages"] = sum(name in page["streams"] for page in pages)
        alerts = [{"stream": name} | alert for name, replay in replays.items() for alert in replay.alerts.values()]
        return {"pages": len(pages), "incidents": incidents, "alerts": alerts, "streams": counts, "warnings": warnings}

    def _replay(self, name: str, given: Document) -> tuple[Replay, Document]:
        # A stream is frozen only after it has learned, and here it starts from nothing.
        settings: dict[str, Any] = dict.fromkeys(vars(StreamSettings())) | given | {"learn": None}
        if bool(settings["query"]) != bool(self._flags["prometheus"]):
            raise _LeftOut(
                "it has a query, which needs --prometheus" if settings["query"] else "it has no query to ask"
            )
        if settings["model"] and not self._model:
            raise _LeftOut("it follows a model, which --model must give")
        if not settings["query"]:
            return self._replay_file(settings)
        start = starter(settings, self._limits)
        replay, outcome, of_query = replay_prometheus(self._flags | settings, self._limits, start, self._now, name)
        return replay, outcome | {"warnings": outcome["warnings"] + of_query}

    def _replay_file(self, settings: dict[str, Any]) -> tuple[Replay, Document]:
        """The service finds no keys or counters, so they are sought only for a stream that describes no records."""
        model = self._model if settings["model"] else None
        sought = settings | {"fields": settings["fields"] or (model and list(model.fields))}
        if settings["key_field"] or settings["time_field"]:
            sought |= {name: settings[name] or [NONE] for name in ("key_field", "counters")}
        if isinstance(sought["key_field"], str):
            sought["key_field"] = [sought["key_field"]]
        start = starter(settings, self._limits, model)
        replay, outcome = replay_file(self._flags["name"], self._flags, sought, self._limits, start)
        found = [] if replay.definition.holds_series else ["time_field", "key_field", "counters"]
        for name in (name for name in found if outcome[name] and not settings[name]):
            outcome["warnings"].append(
                f"{name} was found to be {outcome[name]!r}; set it, for the service to do the same"
            )
        return replay, outcome
