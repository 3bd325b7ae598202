"""Quiet times: which records they cover, however many there are and however they repeat."""

from calendar import monthrange
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from amiss.usecases.engine import patterns
from amiss.usecases.engine.recurrence import Recurrences
from tests.support.engines import NOW, START, Stored, noise, shifted

DAY = 86_400


def test_a_set_of_patterns_agrees_with_fnmatch():
    random = np.random.default_rng(0)
    sought, keys = (
        ["".join(random.choice(list(letters), random.integers(9))) for _ in range(count)]
        for letters, count in (("aé😀*", 60), ("aé😀", 1100))
    )
    found = np.unpackbits(patterns.PatternSet(sought).match(keys), axis=1, count=len(sought))
    assert found.tolist() == [[fnmatchcase(key, pattern) for pattern in sought] for key in keys]


@pytest.mark.parametrize("form", ["host-{}-*", '*pod="api-{}"*', "*-{}.eu"])
def test_a_key_is_compared_with_few_of_a_thousand_patterns(form, monkeypatch):
    compared = []
    monkeypatch.setattr(patterns, "matcher", lambda _: lambda key: compared.append(key) or True)
    keys = [f'host-{number}-up{{pod="api-{number}"}}-{number}.eu' for number in range(2000)]
    patterns.PatternSet(list(map(form.format, range(1000)))).match(keys)
    assert 1000 <= len(compared) < 5 * len(keys)


def later(moment, repeat, number):
    if repeat in ("daily", "weekly"):
        return moment + timedelta(number * (1 if repeat == "daily" else 7))
    year, month = divmod(12 * moment.year + moment.month - 1 + number * (1 if repeat == "monthly" else 12), 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


@pytest.mark.parametrize("repeat", ["daily", "weekly", "monthly", "yearly"])
@pytest.mark.parametrize("first", [(2024, 1, 31, 22), (2024, 2, 29, 0), (2023, 12, 31, 23)])
def test_repeats_follow_the_wall_clock_and_the_calendar(repeat, first):
    start, length = datetime(*first, tzinfo=ZoneInfo("Europe/Berlin")), timedelta(hours=7)
    starts = [later(start, repeat, number) for number in range(800 if repeat == "daily" else 115)]
    edges = np.array([[each.timestamp(), (each + length).timestamp()] for each in starts])
    times = edges[0, 0] + 3600 * np.arange(-24 * 400, 24 * 790, 5.0)
    recurrences = Recurrences(edges[:1, 0], edges[:1, 1], [repeat], "Europe/Berlin")
    within = edges.ravel().searchsorted(times, "right") % 2 == 1
    assert recurrences.cover(np.array([0]), times)[:, 0].tolist() == within.tolist()
    assert recurrences.between(0, times[0], edges[5, 0]).tolist() == edges[:6].tolist()
    assert recurrences.latest_ends(np.array([0]), edges[3, 0] + 1) == edges[3, 1]


def test_a_nightly_quiet_time_holds_for_its_own_keys_every_night():
    first = START + 60 * 400
    quiet = [{"start": first - 3 * DAY, "end": first - 3 * DAY + 600, "repeat": "daily", "match": "db-*"}]
    stream = Stored(quiet=[*quiet, {"start": START - DAY, "end": START - 1}])
    stream.feed(noise(400, ["db-1", "web-1"]))
    assert [each["key"] for each in stream.feed(shifted(noise(10, ["db-1", "web-1"], first=400), 99))["alerts"]] == [
        "web-1"
    ]
    assert stream.feed(shifted(noise(3, ["db-1"], first=410), 99))["alerts"]


def test_silence_is_counted_anew_after_each_repeat():
    quiet = [{"start": NOW + 30 - 7 * DAY, "end": NOW + 1000 - 7 * DAY, "repeat": "weekly"}]
    stream = Stored(silent_after=60, quiet=quiet)
    stream.feed(noise(1))
    assert stream.wait(1050) == []
    assert [alert["kind"] for alert in stream.wait(11)] == ["silence"]
