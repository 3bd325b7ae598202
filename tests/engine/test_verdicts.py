"""Verdicts and quiet times are marks on a key's history, so they can be corrected."""

import numpy as np
import pytest

from amiss.records.times import iso_seconds
from tests.support.engines import START, Stored, noise, shifted

DAY = 1440


class Story:
    """A key near 100 with a record a minute, which is told one stretch after another."""

    def __init__(self, minutes=2 * DAY, **settings):
        self.stream, self.minute = Stored(**settings), 0
        self.go(minutes)

    def go(self, minutes, shift=0, key="a", **options):
        """The alerts that opened and closed."""
        batch, self.minute = shifted(noise(minutes, [key], first=self.minute), shift), self.minute + minutes
        return self.stream.feed(batch, **options)["alerts"]

    def burst(self, minutes, shift, key="a"):
        """The first alert that it opened, if any. Two calm hours follow."""
        return next(iter(self.go(minutes, shift, key) + self.go(120, 0, key)), None)

    def quiet_from(self, first, last, **more):
        return {"start": START + 60 * first, "end": START + 60 * last, **more}


@pytest.mark.parametrize("timed", [True, False])
def test_noise_excuses_the_like_in_size_and_duration_and_no_more(timed):
    story = Story(timed=timed)
    story.stream.judge(story.burst(3, 200), "noise")
    story.go(9 * DAY)
    assert not story.burst(3, 180)
    assert story.burst(180, 150)
    assert story.burst(3, 900)


def test_new_normal_can_be_taken_back():
    story = Story()
    (alert,) = story.go(60, 100)
    story.stream.judge(alert, "normal")
    assert story.go(30, 100) == []
    story.stream.judge(alert, "real")
    (again,) = story.go(30, 100)
    assert again["fields"][0]["expected"] == pytest.approx(100, abs=5)
    assert [(each["id"], each["reason"]) for each in story.go(300)] == [(again["id"], "recovered")]


@pytest.mark.parametrize("last", ["noise", "real"])
def test_the_last_of_many_verdicts_holds_as_if_it_were_the_only_one(last):
    seen = []
    for given in ([last], ["noise", "real"] * 4 + [last]):
        story = Story()
        alert = story.burst(3, 30)
        for verdict in given:
            story.stream.judge(alert, verdict)
        seen.append([bool(story.burst(minutes, size)) for minutes, size in ((3, 28), (40, 8), (3, 100))])
    assert seen[0] == seen[1] == [last == "real", True, True]


def test_a_key_does_not_inherit_its_peer_s_verdicts_or_show_its_history():
    story = Story(peers=["host"])
    story.stream.judge(story.burst(3, 200), "noise")
    born = START + 60 * story.minute
    assert story.go(200, key="new") == []
    assert story.burst(3, 180, "new")
    assert iso_seconds(story.stream.key("new")["recent"][0]["time"]) >= born - 600


def test_after_a_short_spike_a_fleet_is_back_in_range():
    hosts, stream = [f"h{number}" for number in range(50)], Stored()

    def batch(steps, first, level):
        made = noise(steps, hosts, first=first)
        made.values[:] = level + 5 * (made.values - 100)
        return made

    stream.feed(batch(600, 0, 120))
    assert len(stream.feed(batch(3, 600, 400))["alerts"]) == 50
    assert np.mean(stream.feed(batch(5, 603, 120))["flags"]) < 0.05
    newest = [stream.key(host)["recent"][-1] for host in hosts]
    assert np.median([each["high"]["f0"] - each["low"]["f0"] for each in newest]) > 25


def test_an_outage_in_noisy_traffic_lasts_as_long_as_it_did():
    stream, batch = Stored(), noise(3000)
    batch.values[:] = np.random.default_rng(0).gamma(16, 100 / 16, batch.values.shape)
    batch.values[2800:2833] = 0
    closed = stream.feed(batch)["alerts"][-1]
    assert (iso_seconds(closed["ended_time"]) - iso_seconds(closed["time"])) / 60 == pytest.approx(32, abs=3)


@pytest.mark.parametrize("repeat", [None, "daily"])
def test_a_quiet_time_in_the_past_is_unlearned_and_learned_again_once_it_is_removed(repeat):
    """A nightly burst has become a habit, unless its nights were quiet times."""

    def with_habit():
        story = Story(600)
        for _ in range(6):
            story.go(60, 50, history=True)
            story.go(DAY - 60, history=True)
        return story

    story = with_habit()
    nights = [story.quiet_from(600 + DAY * day, 660 + DAY * day) for day in range(6)]
    quiet = [nights[0] | {"repeat": repeat}] if repeat else nights
    story.stream.put(quiet=quiet)
    story.go(70)
    assert story.stream.key()["recent"][-15]["expected"]["f0"] == pytest.approx(100, abs=5)
    story = with_habit()
    story.stream.put(quiet=quiet)
    story.stream.put(quiet=[])
    assert not story.burst(60, 50)
    assert story.stream.key()["recent"][-1]["expected"]["f0"] == pytest.approx(100, abs=5)


def test_removing_a_quiet_time_leaves_the_marks_of_one_that_overlaps_it():
    states = []
    for with_other in (True, False):
        story = Story()
        kept = story.quiet_from(1000, 1500)
        story.stream.put(quiet=[kept, *[story.quiet_from(900, 1200)] * with_other])
        story.stream.put(quiet=[kept])
        states.append(story.stream.engine.ledger.keys.states.to_bytes([0]).tobytes())
    assert states[0] == states[1] != Story().stream.engine.ledger.keys.states.to_bytes([0]).tobytes()


def test_history_rehearses_its_alerts_and_stores_none():
    story = Story()
    assert story.go(20, 100, history=True) + story.go(100, history=True) + story.go(5, 300, history=True) == []
    assert story.stream.key()["state"] == "normal"
    story.go(1)
    versions = {(each["id"], each["state"]): each for each in story.stream.rehearsed}
    assert [state for _, state in versions] == ["open", "closed"] * 2
    first = list(versions.values())[1]
    assert (first["reason"], first["fields"][0]["name"]) == ("recovered", "f0")
    assert iso_seconds(first["time"]) == START + 60 * 2 * DAY
    assert story.stream.alerts == story.stream.stretches == {}
