"""Whether pages are few and right, with default settings: python -m benchmarks.pages DATA [PART...]."""

from functools import cache
from pathlib import Path

import click

from benchmarks.pages import changes, estates, quality, storm
from benchmarks.speed.rig import Table, times

OUTAGES = {
    "A steady series, to nothing": (100, quality.is_steady, 1, 0),
    "A steady series, to a twentieth": (50, quality.is_steady, 1, 0.05),
    "Three steady series, to nothing": (50, quality.is_steady, 3, 0),
    "Any series that is never idle, to nothing": (100, quality.is_never_idle, 1, 0),
}
"""How many outages, in which series, in how many at once, and the share that is left of each."""
SEED = 1
"""The design was settled on outages of seed 0."""


@cache
def _machines(data):
    estate = estates.machines(data)
    return estate, estates.updates_of(estate)


def _print(title, rows):
    table = None
    for name, cells in rows:
        table = table or Table(title, "", *cells)
        table.row(name, *cells.values())


def services(data, _):
    estate, runs = estates.services(data)
    _print("Pages on 30 services", quality.on_services(estate, runs, estates.updates_of(estate)))


def machines(data, _):
    _print("Pages on 50 machines", [("300 series", quality.on_machines(*_machines(data)))])


def outages(data, _):
    rows = ((name, quality.on_outages(*_machines(data), *how, SEED)) for name, how in OUTAGES.items())
    _print("Outages of an hour, put into the machines' busy series", rows)


def storms(_, keys):
    seconds, told = storm.measure(keys)
    table = Table(f"A storm of {keys:,} alerts: processor seconds", "", "Without incidents", "With", "Ratio")
    for stage, (without, with_them) in (seconds | {"in all": sum(seconds.values())}).items():
        table.row(stage, float(without), float(with_them), times(with_them / without))
    print("\nThe webhook gets:", ", ".join(f"{event} at {count:,} alerts" for event, count in told))


def suspects(data, _):
    _print("The failed pod among what changed in three minutes", changes.on_pods(data))


def searches(_, __):
    _print("What changed among 100,000 series: processor seconds", changes.speed(100_000))


PARTS = {"services": services, "machines": machines, "outages": outages, "storm": storms}
PARTS |= {"suspects": suspects, "changes": searches}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--storm-keys", default=50_000, show_default=True)
def main(data, parts, storm_keys):
    for part in parts or PARTS:
        PARTS[part](data, storm_keys)


if __name__ == "__main__":
    main()
