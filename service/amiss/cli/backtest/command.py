"""The flags. Nothing here loads NumPy, so help and a wrong flag are answered at once."""

import gc
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from amiss.settings import CENTURY_SECONDS, LONGEST_WARM_UP, MOST_ALERT_AFTER


class _FiniteRange(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value!r} is not a finite number.", param, ctx)


def _items(context: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    items = (item.strip() for text in given for item in text.split(","))
    return list(dict.fromkeys(filter(None, items))) or None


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


@click.command(short_help="Show what would have paged you in a file of records.")
@click.argument("file", type=click.File("rb"))
@click.option("--time-field", metavar="FIELD", help="The field with each record's time. Unset: the file's order.")
@_list_option("--key-field", "The fields that name the host or sensor. Each key learns its own normal.")
@_list_option("--fields", "The fields to learn, or the columns of a file with no header. Unset: every numeric one.")
@_list_option("--exclude", "Fields not to learn, such as labels.")
@_list_option("--counters", "Fields that only rise. They are judged as rates.")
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
@_by_field_option("--min-change", "SIZE", _FiniteRange(0), "The smallest change that alerts, in your units.")
@click.option(
    "--alert-after",
    type=click.IntRange(1, MOST_ALERT_AFTER),
    metavar="N",
    help="Flagged records, close together, that it takes to open an alert. Unset: 1.",
)
@click.option("--encoding", metavar="NAME", help="Of a file that is not UTF-8 or UTF-16, such as windows-1252.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="A CSV's decimal mark, if it could be either.")
@click.option("--json", "as_json", is_flag=True, help="Print the alerts and counts as one JSON object.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write an HTML page of charts here.",
)
def backtest(**flags: Any) -> None:
    """Replay FILE through the streams' detector: what would have paged me?

    FILE is CSV, NDJSON or JSON, gzipped or not, or - for standard input.
    """
    # Modules are never garbage. Looking for some among them, as they load and again at exit, is slow.
    gc.disable()
    from amiss.cli.backtest.run import run

    gc.freeze()
    gc.enable()
    run(**flags)
