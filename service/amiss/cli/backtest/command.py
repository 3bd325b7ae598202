"""The flags. Nothing here loads NumPy, so help and a wrong flag are answered at once."""

import gc
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import orjson

from amiss.records.names import split_names
from amiss.settings import CENTURY_SECONDS, LONGEST_WARM_UP, MOST_ALERT_AFTER

_OF_PROMETHEUS = ("query", "days", "step")
_OF_READING = ("model", "encoding", "decimal", "date_order", "sheet")
_OF_A_FILE = ("time_field", "key_field", "fields", "exclude", *_OF_READING)
_WITH_CONFIG = ("config", "against", "file", "prometheus", "days", "as_json", *_OF_READING)


class _FiniteRange(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value!r} is not a finite number.", param, ctx)


class _Change(_FiniteRange):
    """A size, or a share such as 20%."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value.removesuffix("%"), param, ctx)
        return value if value.endswith("%") else number


def _items(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return list(dict.fromkeys(str(item) for text in given for item in split_names(text))) or None


def _list_option(flag: str, help: str) -> Any:
    """A flag whose list is comma-separated, or repeated."""
    return click.option(flag, multiple=True, metavar="FIELD,…", callback=_items, help=help)


def _by_field_option(flag: str, metavar: str, kind: click.ParamType, help: str) -> Any:
    """A flag with one value for all fields, or a list of FIELD=VALUE."""

    def read(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> Any:
        pairs = [item.rpartition("=") for item in _items(context, flag, given) or ()]
        values = {name.strip(): kind.convert(value.strip(), flag, context) for name, _, value in pairs}
        if len(values) < len(pairs) or ("" in values and len(values) > 1):
            raise click.BadParameter("give one value for all fields, or FIELD=VALUE once for each.")
        return values.get("", values or None)

    return click.option(flag, multiple=True, metavar=f"[FIELD=]{metavar},…", callback=read, help=help)


def _season(context: click.Context, flag: click.Parameter, given: str) -> float | str:
    if given in ("auto", "none"):
        return given
    with suppress(ValueError):
        if 0 < float(given) < CENTURY_SECONDS:
            return float(given)
    raise click.BadParameter(f"{given!r} is not auto, none, or a period in seconds.")


def _labels(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [item.partition("=") for item in _items(context, flag, given) or ()]
    if not all(name and equals for name, equals, _ in pairs):
        raise click.BadParameter("give each as NAME=VALUE.")
    return {name: value for name, _, value in pairs} or None


def _entries(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> list[Any] | None:
    """Each is JSON, for one entry or a list of them, or a file of that. A quiet time may also be START/END[/MATCH]."""
    entries = []
    for text in given:
        try:
            if flag.name == "quiet" and text[:1].isdigit() and not os.path.exists(text):
                read: Any = dict(zip(("start", "end", "match"), text.split("/", 2), strict=False))
                read |= {edge: int(read[edge]) for edge in ("start", "end") if read.get(edge, "").isdigit()}
            else:
                read = orjson.loads(text if text.lstrip().startswith(("{", "[")) else Path(text).read_bytes())
        except (OSError, ValueError) as error:
            raise click.BadParameter(f"{text!r} is neither JSON nor a file of it ({error}).") from None
        entries += read if isinstance(read, list) else [read]
    return entries or None


def _check_config(flags: dict[str, Any]) -> None:
    if flags["against"] and not flags["config"]:
        raise click.UsageError("--against needs --config.")
    source_of = click.get_current_context().get_parameter_source
    for name in [name for name in flags if name not in _WITH_CONFIG] if flags["config"] else ():
        if source_of(name) is click.core.ParameterSource.COMMANDLINE:
            why = "a report is of one stream" if name == "report" else "the streams' settings come from that file"
            raise click.UsageError(f"--{name.replace('_', '-')} cannot be used with --config, because {why}.")


def _check_source(flags: dict[str, Any]) -> None:
    if bool(flags["file"]) == bool(flags["prometheus"]):
        raise click.UsageError("give either a FILE, or --prometheus with --query or --config.")
    if flags["prometheus"] and not (flags["query"] or flags["config"]):
        raise click.UsageError("--prometheus needs --query, or --config.")
    for name in _OF_PROMETHEUS if flags["file"] else _OF_A_FILE:
        if flags[name]:
            raise click.UsageError(
                f"--{name.replace('_', '-')} is only for {'--prometheus' if flags['file'] else 'a FILE'}."
            )


@click.command(short_help="Show what would have paged you in a file of records.")
@click.argument("file", type=click.File("rb"), required=False)
@click.option(
    "--config",
    type=click.File("rb"),
    multiple=True,
    metavar="YAML",
    help="Replay the streams of this file together, as `amiss apply` takes it, and list their pages.",
)
@click.option(
    "--against",
    type=click.File("rb"),
    multiple=True,
    metavar="YAML",
    help="With --config: list only the pages that differ from this file's.",
)
@click.option("--time-field", metavar="FIELD", help="The field with each record's time, or none. Unset: found.")
@_list_option("--key-field", "The fields that name the host or sensor, or none. Unset: found.")
@_list_option("--fields", "The fields to learn, or the columns of a file with no header. Unset: every numeric one.")
@_list_option("--exclude", "Fields not to learn, such as labels.")
@_list_option("--counters", "Fields that only rise, to be judged as rates, or none. Unset: found.")
@click.option("--model", type=click.File("rb"), metavar="FILE", help="An exported model whose scores to use.")
@click.option(
    "--false-alarm-rate",
    type=_FiniteRange(0, 1, min_open=True, max_open=True),
    help="The share of normal records to flag. Unset: 0.001.",
)
@click.option(
    "--warm-up",
    type=click.IntRange(0, LONGEST_WARM_UP),
    metavar="N",
    help="Records that a key learns from before it is judged. Unset: 200.",
)
@click.option(
    "--season",
    default="auto",
    metavar="SECONDS|auto|none",
    callback=_season,
    help="The period with which values repeat. Unset: auto.",
)
@_by_field_option(
    "--direction",
    "WAY",
    click.Choice(["both", "up", "down"]),
    "The way that a change must go to alert: up, down or both.",
)
@_by_field_option("--min-change", "SIZE", _Change(0), "The smallest change that alerts, in your units or as 20%.")
@_by_field_option("--ceiling", "VALUE", _FiniteRange(), "A value above this always alerts.")
@_by_field_option("--floor", "VALUE", _FiniteRange(), "A value below this always alerts.")
@click.option(
    "--warn-ahead",
    type=_FiniteRange(0, CENTURY_SECONDS),
    metavar="SECONDS",
    help="Alert when a trend will reach a ceiling or floor so soon, or 0 for never. Unset: three days.",
)
@click.option(
    "--alert-after",
    type=click.IntRange(1, MOST_ALERT_AFTER),
    metavar="N",
    help="Flagged records, close together, that it takes to open an alert. Unset: 1.",
)
@click.option(
    "--sensitivity", type=click.Choice(["low", "medium", "high"]), help="How readily alerts open. Unset: medium."
)
@click.option(
    "--adapt-after",
    type=_FiniteRange(0, CENTURY_SECONDS, min_open=True),
    metavar="SECONDS",
    help="How long a change must last to become the baseline. Unset: a day.",
)
@click.option(
    "--timezone",
    metavar="NAME",
    help="Such as Europe/Berlin: for days and weeks, and times that name none. Unset: UTC.",
)
@_list_option(
    "--peers", "The key fields, or labels, in which like keys differ. A new key starts from its peers' baseline."
)
@click.option("--outliers", is_flag=True, default=None, help="With --peers: alert on a key that stays unlike them.")
@click.option("--labels", multiple=True, metavar="NAME=VALUE,…", callback=_labels, help="Added to each alert.")
@click.option(
    "--rules",
    multiple=True,
    metavar="JSON|FILE",
    callback=_entries,
    help='Settings for some keys: {"match": "web*", "direction": "up"}.',
)
@click.option(
    "--quiet",
    multiple=True,
    metavar="START/END[/MATCH]",
    callback=_entries,
    help="A time that neither teaches nor alerts. Also JSON, or a file of it.",
)
@click.option(
    "--prometheus", metavar="URL", help="Ask this Prometheus, in place of a file. It may hold USER:PASSWORD@."
)
@click.option("--query", metavar="PROMQL", help="With --prometheus: what to ask. Each series of the answer is a key.")
@click.option("--days", type=_FiniteRange(0, 3650, min_open=True), help="With --prometheus: how far back. Unset: 14.")
@click.option(
    "--step",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="With --prometheus: the time between samples. Unset: 60.",
)
@click.option("--encoding", metavar="NAME", help="Of a file that is neither Unicode nor Windows-1252.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="A CSV's decimal mark, if it could be either.")
@click.option(
    "--date-order", type=click.Choice(["day-first", "month-first"]), help="If dates such as 03/02/2026 could be either."
)
@click.option("--sheet", metavar="NAME", help="Which of a workbook's sheets to read. Unset: the largest.")
@click.option("--json", "as_json", is_flag=True, help="Print the alerts and counts as one JSON object.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write an HTML page of charts here.",
)
def backtest(**flags: Any) -> None:
    """Replay FILE through the streams' detector: what would have paged me?

    FILE is CSV, NDJSON, JSON, Parquet or a workbook, gzipped or not, or - for standard input.
    """
    _check_config(flags)
    _check_source(flags)
    # Modules are never garbage. Looking for some among them, as they load and again at exit, is slow.
    gc.disable()
    from amiss.cli.backtest.run import run

    gc.freeze()
    gc.enable()
    if flags["config"]:
        from amiss.cli.backtest.of_config import run_config

        run_config(**flags)
    else:
        run(**flags)
