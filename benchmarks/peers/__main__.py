"""Outliers in made groups of 5 to 500 peers, with default settings: python -m benchmarks.peers."""

from collections import Counter, defaultdict

import click
import numpy as np

from amiss.records.times import iso_seconds
from benchmarks.forecasts.streams import engine_with, feed
from benchmarks.peers import groups
from benchmarks.speed.rig import Table

GROUPS = {5: 24, 10: 12, 30: 5, 100: 2, 500: 1}
"""By size, how many of each kind."""
FIRST_HELD_OUT_SEED = 2000


def score(kind, size, seed):
    """The minutes that it took to find each odd pod, or None, by its fault; the false alerts; and the key-days."""
    pods = groups.group(kind, size, seed)
    engine = engine_with(peers=["key"], outliers=True, counters=["value"] * (kind in groups.COUNTERS))
    keys, times, values = groups.records_of(pods)
    opened = defaultdict(list)
    for alert in feed(engine, times, values, keys):
        if alert["kind"] == "outlier" and alert["state"] == "open":
            opened[int(alert["key"])].append((iso_seconds(alert["time"]) - groups.START) / 60)
    found, false = [], 0
    for number, pod in enumerate(pods):
        due = pod.onset + groups.FAULTS[pod.fault][1] + groups.TIME_TO_FIND if pod.fault else -np.inf
        false += sum(not pod.onset <= minute <= due + 2 * groups.HOUR for minute in opened[number])
        if pod.fault:
            found.append((pod.fault, next((at - pod.onset for at in opened[number] if pod.onset <= at <= due), None)))
    return found, false, len(times) / groups.DAY


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True, help="The seeds and kinds that the constants were chosen on.")
def main(tuning):
    delays, false, days = defaultdict(list), Counter(), Counter()
    for kind in groups.TUNED_ON if tuning else groups.TUNED_ON | groups.HELD_OUT:
        for size, count in GROUPS.items():
            for seed in range(count):
                found, wrong, key_days = score(kind, size, seed + FIRST_HELD_OUT_SEED * (not tuning))
                parts = [
                    "all",
                    "kinds tuned on" if kind in groups.TUNED_ON else "kinds held out",
                    kind,
                    f"{size} peers",
                ]
                false.update(dict.fromkeys(parts, wrong))
                days.update(dict.fromkeys(parts, key_days))
                for fault, delay in found:
                    for part in (*parts, fault):
                        delays[part].append(delay)
    table = Table(
        "Outliers", "", "Odd pods", "Found", "Share", "Median minutes", "Key-days", "False alerts", "In 1,000 key-days"
    )
    for part in [
        *sorted(days, key=lambda part: (part[0].isdigit(), " " not in part and part != "all")),
        *groups.FAULTS,
    ]:
        minutes = [delay for delay in delays[part] if delay is not None]
        falsely = [round(days[part]), false[part], 1000 * false[part] / days[part]] if days[part] else [""] * 3
        table.row(
            part, len(delays[part]), len(minutes), len(minutes) / len(delays[part]), round(np.median(minutes)), *falsely
        )


if __name__ == "__main__":
    main()
