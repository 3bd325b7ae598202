"""`amiss backtest`: a stream's settings as flags, and a file in place of requests."""

import io
import math
import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amiss.cli import terminal
from amiss.errors import Refusal, Unusable
from amiss.settings import CENTURY_SECONDS, LONGEST_WARM_UP, MOST_ALERT_AFTER, Limits, read_settings

if TYPE_CHECKING:
    from amiss.maths.model import Model

# The service's messages name settings and options. Text in quotation marks is the user's, and stays as it is.
_SETTING = re.compile(
    r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
    r"|\b(?:the option )?(key_field|time_field|min_change|warm_up|(?<=option )\w+"
    r"|(?:exclude|counters|direction|season)(?= names| has))"
)


class _Number(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value!r} is not a finite number.", param, ctx)


def _names(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    names = (name.strip() for text in given for name in text.split(","))
    return list(dict.fromkeys(filter(None, names))) or None


def _by_field(kind: click.ParamType) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], Any]:
    def read(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> Any:
        pairs = [text.rpartition("=") for text in _names(context, flag, given) or ()]
        values = {name.strip(): kind.convert(value.strip(), flag, context) for name, _, value in pairs}
        if len(values) < len(pairs) or ("" in values and len(values) > 1):
            raise click.BadParameter("give one value for all fields, or FIELD=VALUE once for each.")
        return values.get("", values or None)

    return read


def _season(context: click.Context, flag: click.Parameter, given: str) -> float | str:
    with suppress(ValueError):
        if given in ("auto", "none") or 0 < float(given) < CENTURY_SECONDS:
            return given if given.isalpha() else float(given)
    raise click.BadParameter(f"{given!r} is not auto, none, or a period in seconds.")


def _listed(flag: str, help: str, metavar: str = "FIELD,…", callback: Callable[..., Any] = _names) -> Any:
    return click.option(flag, multiple=True, metavar=metavar, callback=callback, help=help)


@click.command("backtest")
@click.argument("file", type=click.File("rb"))
@click.option("--time-field", metavar="FIELD", help="The field with each record's time. Unset: the file's order.")
@_listed("--key-field", "The fields that name the host or sensor. Each key learns its own normal.")
@_listed("--fields", "The fields to learn, or the columns of a file with no header. Unset: every numeric one.")
@_listed("--exclude", "Fields not to learn, such as labels.")
@_listed("--counters", "Fields that only rise. They are judged as rates.")
@click.option("--model", type=click.File("rb"), metavar="FILE", help="An exported model whose scores to use.")
@click.option(
    "--false-alarm-rate",
    type=_Number(0, 1, min_open=True, max_open=True),
    help="The share of normal records to flag; 0.001 unless given.",
)
@click.option(
    "--warm-up", type=click.IntRange(0, LONGEST_WARM_UP), metavar="N", help="Records before a key is judged; 200."
)
@click.option("--season", default="auto", metavar="SECONDS", callback=_season, help="A period, auto or none.")
@_listed(
    "--direction",
    "The way that a change must go to alert: up, down or both.",
    "[FIELD=]WAY,…",
    _by_field(click.Choice(["both", "up", "down"])),
)
@_listed("--min-change", "The smallest change that alerts, in your units.", "[FIELD=]SIZE,…", _by_field(_Number(0)))
@click.option(
    "--alert-after", type=click.IntRange(1, MOST_ALERT_AFTER), metavar="N", help="Flags close together for an alert; 1."
)
@click.option("--encoding", metavar="NAME", help="Of a file that is not UTF-8 or UTF-16, such as windows-1252.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="A CSV's decimal mark, where that is open.")
@click.option("--json", "as_json", is_flag=True, help="Print the alerts and counts as one JSON object.")
@click.option(
    "--report", type=click.Path(dir_okay=False, writable=True, path_type=Path), help="Write a page of charts here."
)
def command(file: io.BufferedReader, as_json: bool, report: Path | None, **flags: Any) -> None:
    """Replay FILE through the streams' detector: what would have paged me?

    FILE is CSV, NDJSON or JSON, gzipped or not, or - for standard input.
    """
    try:
        outcome = _backtest(file, report, **flags)
    except Refusal as refusal:
        raise type(refusal)(_in_flags(str(refusal))) from None
    except OSError as error:
        raise Unusable(f"cannot write the report to {report} ({error.strerror}); choose another place") from None
    terminal.show(outcome, as_json)
    if report:
        click.echo(f"The charts are in {terminal.printable(str(report))}.", err=True)


def _backtest(
    file: io.BufferedReader,
    report: Path | None,
    encoding: str | None,
    decimal: str | None,
    model: io.BufferedReader | None,
    **settings: Any,
) -> dict[str, Any]:
    from amiss.cli.report import write_report
    from amiss.records.files import read_tables
    from amiss.usecases.backtest.replay import Replay
    from amiss.usecases.backtest.traces import Recorder
    from amiss.usecases.streams.definition import Definition

    limits = read_settings({name: value for name, value in os.environ.items() if name.startswith("AMISS_MAX_")}).limits
    name = click.format_filename(file.name, shorten=True)
    followed = _read_model(model, limits) if model else None
    definition = Definition().changed(settings | {"model": model and "model"}, followed.fields if followed else None)
    if report and not report.parent.is_dir():
        raise Unusable(f"cannot write the report, because there is no folder {report.parent}")
    if report and report.exists() and os.path.samestat(report.stat(), os.fstat(file.fileno())):
        raise Unusable("the report would overwrite the file of records; give --report another name")
    with ExitStack() as stack:
        recorder = Recorder(stack.enter_context(tempfile.TemporaryFile())) if report else None
        replay = Replay(definition, limits, time.time(), followed, recorder)
        advance = stack.enter_context(terminal.progress(file))
        for table in read_tables(file, name, limits, encoding=encoding, decimal=decimal, columns=settings["fields"]):
            replay.feed(table)
            advance(table.size)
        outcome = replay.outcome()
        outcome["warnings"] = list(map(_in_flags, outcome["warnings"]))
        if report and recorder:
            write_report(report, name, outcome, replay.rows, recorder, timed=definition.timed)
    return outcome


def _read_model(file: io.BufferedReader, limits: Limits) -> "Model":
    from amiss.maths.model import Model
    from amiss.records.formats import as_utf8
    from amiss.records.json.reader import read_document

    try:
        return Model.from_document(read_document(as_utf8(file.read(limits.body_bytes)), limits))
    except Refusal as refusal:
        raise Unusable(f"--model needs the saved reply of GET /v1/models/NAME: {refusal}") from None


def _in_flags(message: str) -> str:
    """
    >>> _in_flags("time_field names 'key_field', which no record has; set the option decimal")
    "--time-field names 'key_field', which no record has; set --decimal"
    """
    return _SETTING.sub(lambda found: f"--{found[1].replace('_', '-')}" if found[1] else found[0], message)
