"""Run as `python -m benchmarks.forecasts PART`. The constants were chosen on what `--tuning` gives."""

import argparse
from pathlib import Path

from benchmarks.forecasts import accuracy, cost, filling, peers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "peers", "made", "real", "cost"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of the public suites")
    parser.add_argument("--tuning", action="store_true", help="the other half of the series, and other seeds")
    parser.add_argument("--seeds", type=int, default=30, help="made series of each kind")
    parser.add_argument("--keys", type=int, default=100_000, help="for the cost: a multiple of 500, at 128 KB each")
    parser.add_argument("--step", type=int, default=60, help="for the cost: seconds between a key's records")
    parser.add_argument("--unevenness", type=float, default=0.1, help="for the cost: the share by which peers differ")
    given = parser.parse_args()
    if given.part in ("accuracy", "peers", "real") and not given.data:
        parser.error(f"{given.part} needs the data folder")
    half = int(not given.tuning)
    if given.part == "accuracy":
        lines = list(accuracy.summary("Amiss", list(map(accuracy.mark, accuracy.series_of(given.data, half)))))
    elif given.part == "peers":
        chosen, lines = accuracy.series_of(given.data, half)[::5], []
        for name, peer in (("Amiss", None), ("MSTL", peers.mstl), ("Prophet", peers.prophet)):
            accuracy.mark(chosen[0], peer, origins=1)  # Loading and compiling are not counted.
            lines += accuracy.summary(name, [accuracy.mark(each, peer, origins=2) for each in chosen])
    elif given.part == "made":
        lines = list(filling.score_made(range(1000 * half, 1000 * half + given.seeds)))
    elif given.part == "real":
        lines = list(filling.score_real(given.data, half))
    else:
        lines = list(cost.compare(given.keys, given.step, given.unevenness))
    print("\n".join(lines))


main()
