"""One backtest, from its flags to what is printed. Models and reports are imported only if they are asked for."""

import io
import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amiss.cli.backtest import terminal
from amiss.cli.backtest.of_file import replay_file
from amiss.cli.text import printable
from amiss.errors import Refusal, Unusable
from amiss.maths.detector import compile_loop
from amiss.records.json.reader import read_document
from amiss.records.text import as_utf8
from amiss.settings import Limits, read_settings
from amiss.usecases.backtest.replay import Replay
from amiss.usecases.engine.definition import Definition, StreamSettings
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.maths.model import Model
    from amiss.usecases.backtest.traces import Recorder

_COMPILING = "Compiling the detector for this machine. That takes up to a minute, and is done only once."
_SETTING = re.compile(
    r"""
    (?<!\w) (?: '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" )  # Quoted text is the user's, and stays as it is.
    | \b (?:the\ option\ )? (?P<name>
        key_field | time_field | min_change | warm_up | adapt_after
        | (?<=option\ ) \w+
        # These are also plain words.
        | (?:exclude|counters|direction|season|peers|timezone|ceiling|floor) (?=\ names|\ has|\ must)
        | ^outliers | (?<=outliers\ needs\ ) peers
    )
    """,
    re.VERBOSE,
)


def run(as_json: bool, report: Path | None, **flags: Any) -> None:
    try:
        outcome = _backtest(report, flags)
    except Refusal as refusal:
        raise type(refusal)(_in_flags(str(refusal))) from None
    terminal.show(outcome, as_json)
    if report:
        click.echo(f"The charts are in {printable(str(report))}.", err=True)


def read_limits() -> Limits:
    return read_settings({name: value for name, value in os.environ.items() if name.startswith("AMISS_MAX_")}).limits


def starter(
    settings: dict[str, Any], limits: Limits, model: "Model | None" = None, recorder: "Recorder | None" = None
) -> Callable[[dict[str, Any]], Replay]:
    """A function that starts the replay, given the settings that its source settles."""

    def start(settled: dict[str, Any]) -> Replay:
        definition = Definition().changed(settings | settled, model.fields if model else None)
        compile_loop(lambda: click.echo(_COMPILING, err=True))
        return Replay(definition, limits, time.time(), model, recorder)

    return start


def _backtest(report: Path | None, flags: dict[str, Any]) -> Document:
    limits = read_limits()
    model = read_model(flags["model"], limits) if flags["model"] else None
    settings = _settings(flags) | {"model": model and flags["model"].name}
    with ExitStack() as stack:
        recorder = None
        if report:
            from amiss.cli.backtest.report import check_place, recording, write_report

            if flags["file"]:
                check_place(report, flags["file"])
            recorder = stack.enter_context(recording())
        start = starter(settings, limits, model, recorder)
        if flags["prometheus"]:
            from amiss.cli.backtest.prometheus import replay_prometheus

            name, (replay, outcome, of_query) = flags["query"], replay_prometheus(flags, limits, start, time.time())
            outcome["warnings"] = [*map(_in_flags, outcome["warnings"]), *of_query]
        else:
            name = click.format_filename(flags["file"].name, shorten=True)
            settings["fields"] = settings["fields"] or (model and list(model.fields))
            replay, outcome = replay_file(name, flags, settings, limits, start)
            outcome["warnings"] = list(map(_in_flags, outcome["warnings"]))
        if report and recorder:
            write_report(report, name, outcome, replay.keys.rows, recorder, timed=replay.definition.timed)
    return outcome


def _settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The stream's, with None for those that no flag gives."""
    settings = {name: flags[name] for name in vars(StreamSettings()).keys() & flags.keys() - {"query", "step"}}
    if lists := {name: flags[name] for name in ("rules", "quiet") if flags[name]}:
        from amiss.web.schemas import streams

        settings |= streams.StreamSettings().load(lists)
    return settings


def read_model(file: io.BufferedReader, limits: Limits) -> "Model":
    from amiss.maths.model.segments import Segments

    try:
        segments = Segments.from_document(read_document(as_utf8(file.read(limits.body_bytes)), limits))
    except Refusal as refusal:
        raise Unusable(f"--model needs the saved reply of GET /v1/models/NAME: {refusal}") from None
    return segments.followable()


def _in_flags(message: str) -> str:
    """The service's messages name settings and options, which are flags here.

    >>> _in_flags("time_field names 'key_field', which no record has; set the option decimal")
    "--time-field names 'key_field', which no record has; set --decimal"
    """
    return _SETTING.sub(lambda found: f"--{found['name'].replace('_', '-')}" if found["name"] else found[0], message)
