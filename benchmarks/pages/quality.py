"""Whether the pages are few, and the right ones."""

from operator import attrgetter

import numpy as np
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment

from benchmarks.pages.estates import DAY, WEEK, incidents_of, updates_of

_TOGETHER_SECONDS = 7200
_NEAR_SECONDS = 10 * 300
OUTAGE_SECONDS = 3600


def true_incidents(runs):
    """Labelled runs that start within two hours of one another, on any service."""
    found = []
    for run in runs:
        if found and run[0] - found[-1][-1][0] <= _TOGETHER_SECONDS:
            found[-1].append(run)
        else:
            found.append([run])
    return found


def page_f1(truths, pages):
    """`pages` holds the openings of each one's alerts. A page is matched to one true incident at most."""

    def touches(openings, runs):
        return any(
            each.key == key and start - _NEAR_SECONDS <= each.time <= end + _NEAR_SECONDS
            for each in openings
            for start, end, key in runs
        )

    table = np.array([[touches(page, runs) for runs in truths] for page in pages], bool).reshape(-1, len(truths))
    matched = int(table[linear_sum_assignment(table, maximize=True)].sum())
    return {
        "true": len(truths),
        "pages": len(pages),
        "matched": matched,
        "F1": 2 * matched / (len(truths) + len(pages)),
    }


def on_services(estate, runs, updates):
    incidents, truths = incidents_of(estate, updates), true_incidents(runs)
    middle = (estate.live_from + estate.end) / 2
    for name, (start, end) in {"first half": (0, middle), "second half": (middle, 9e9), "whole": (0, 9e9)}.items():
        within = [each for each in incidents if start <= each[0].time < end]
        own = [runs for runs in truths if start <= runs[0][0] < end]
        found = page_f1(own, [opened for incident, opened in within if incident.pages])
        reachable = page_f1(own, [opened for _, opened in within])["matched"]
        yield name, {"incidents": len(within), "matched by any": reachable, **found}


def on_machines(estate, updates):
    incidents, weeks = incidents_of(estate, updates), (estate.end - estate.live_from) / WEEK
    return {
        "alerts a week": sum(len(opened) for _, opened in incidents) / weeks,
        "incidents a week": len(incidents) / weeks,
        "pages a week": sum(incident.pages for incident, _ in incidents) / weeks,
        "most hours of openings": max(each.last_opening - each.time for each, _ in incidents) / 3600,
    }


def _envelope(series, start):
    """The middle 99% and the median of the values near that time of day, on the 14 days before and in that hour."""
    ago, values = start - series.times, series.values[:, 0]
    around = values[(ago > -OUTAGE_SECONDS) & (ago <= 2 * WEEK) & ((ago + 2 * 3600) % DAY <= 3 * 3600)]
    if np.count_nonzero((ago <= 0) & (ago > -OUTAGE_SECONDS)) < 10:
        return 0, 0, 0
    return np.quantile(around, [0.005, 0.5, 0.995])


def is_steady(series, start):
    """Zero lies below its envelope by half the envelope's width or more, so anyone would see the outage."""
    low, _, high = _envelope(series, start)
    return low > (high - low) / 2


def is_never_idle(series, start):
    """It keeps above a quarter of its median, though its bursts may dwarf that."""
    low, median, _ = _envelope(series, start)
    return low > median / 4 > 0


def outages(estate, count, is_busy, at_once, left, seed):
    """Each is a start, and some busy series that fall to the share `left` of themselves for an hour."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        start = random.uniform(estate.live_from, estate.end - 2 * OUTAGE_SECONDS)
        shuffled = (estate.series[at] for at in random.permutation(len(estate.series)))
        busy, broken = (each for each in shuffled if is_busy(each, start)), []
        for _, series in zip(range(at_once), busy, strict=False):
            kept = series.times < start + OUTAGE_SECONDS
            values = series.values[kept] * np.where(series.times[kept] >= start, left, 1)[:, None]
            broken.append(series._replace(times=series.times[kept], values=values))
        yield start, broken


def with_outage(estate, updates, start, own):
    """`own` are the broken series' updates. Keys are judged apart, so the other series need no replay."""
    keys = {each.key for each in own}
    others = [each for each in updates if each.key not in keys and each.time < start + OUTAGE_SECONDS]
    merged = sorted(others + [replace(each, alert=f"outage {each.alert}") for each in own], key=attrgetter("time"))
    for incident, opened in incidents_of(estate, merged):
        if incident.pages and any(each.key in keys and each.time >= start for each in opened):
            return max(incident.paged_time - start, 0) / 60
    return None


def on_outages(estate, updates, count, is_busy, at_once, left, seed):
    minutes, alerted = [], 0
    for start, broken in outages(estate, count, is_busy, at_once, left, seed):
        own = updates_of(estate._replace(series=broken))
        alerted += any(each.time >= start and not each.change for each in own)
        minutes.append(with_outage(estate, updates, start, own))
    paged = [each for each in minutes if each is not None]
    return {"outages": count, "alerted": alerted, "paged": len(paged), "median minutes": float(np.median(paged))}
