"""Grouping and paging, on made alerts."""

import random
from itertools import count
from operator import itemgetter

import msgspec
import pytest

from amiss.usecases.incidents.correlator import Correlator
from amiss.usecases.incidents.grouping import LONGEST_SPREAD
from amiss.usecases.incidents.outages import FALLEN
from amiss.usecases.incidents.suspects import suspects_of
from amiss.usecases.incidents.updates import Change, Source, Update
from amiss.usecases.incidents.wording import ending_of

MINUTE, HOUR, DAY = 60, 3600, 86_400
NOW = 1_700_000_040 + 14 * DAY
FIELD = {"name": "ms", "value": 9.0, "expected": 1.0, "low": 0.5, "high": 2.0}


class Estate:
    """Alerts are noted in any order, and applied in order of time."""

    def __init__(self, pages_per_week=7):
        self.correlator, self.told, self._pages_per_week = Correlator(), [], pages_per_week
        self._waiting, self._ids = [], count(1)

    def alert(self, time, key, stream="s", lasts=10 * MINUTE, dies=False, reason="recovered", **more):
        about = {"alert": f"{next(self._ids):031x}", "key": key, "kind": "anomaly", "incident": None, "surprise": 2.0}
        opening = Update(Change.OPENED, time, **about | {"field": FIELD, "rehearsed": time < NOW} | more)
        later = [(Change.LASTED, 5 * MINUTE, {"outage": FALLEN})] if dies else []
        later += [(Change.CLOSED, lasts, {"outcome": reason})] if lasts else []
        updates = [
            msgspec.structs.replace(opening, change=change, time=time + age, **how) for change, age, how in later
        ]
        self._waiting += [(update.time, stream, update) for update in (opening, *updates)]
        return opening.alert

    def noise(self, per_hour, start=NOW - 14 * DAY, end=NOW, stream="s", keys=300, seed=0):
        chance, time = random.Random(seed), start
        while (time := time + chance.expovariate(per_hour / HOUR)) < end:
            host = f"{stream}{chance.randrange(keys)}"
            how = {"surprise": chance.lognormvariate(1, 1), "critical": chance.random() < 0.2}
            self.alert(time, host, stream, labels={"host": host, "job": "node"}, **how)

    def run(self):
        for _, stream, update in sorted(self._waiting, key=itemgetter(0)):
            self.correlator.apply(Source(stream, "default", self._pages_per_week), [update])
            if not update.rehearsed:
                self.told += [event for event, _ in self.correlator.events()]
                self.correlator = Correlator(self.correlator.grouping, self.correlator.paging)
        self._waiting = []
        return [each for each in self.correlator.grouping.incidents.values() if not each.rehearsed]

    def of(self, alert):
        self.run()
        return self.correlator.grouping.incident_of_alert(alert)


@pytest.fixture
def noisy():
    estate = Estate()
    estate.noise(per_hour=3)
    return estate


def test_a_fault_that_spreads_for_an_hour_is_one_page_and_a_later_one_is_another():
    estate = Estate()
    for number in range(8):
        estate.alert(NOW + 8 * MINUTE * number, "a", f"s{number}", lasts=HOUR)
    estate.alert(NOW + 100 * MINUTE, "b", "other")
    assert [(each.alert_count, each.pages) for each in estate.run()] == [(8, True), (1, True)]
    assert estate.told.count("page") == estate.told.count("end") == 2


def test_what_comes_after_an_incident_has_ended_pages_again():
    estate = Estate()
    estate.alert(NOW, "a", lasts=3 * MINUTE)
    estate.alert(NOW + 5 * MINUTE, "a")
    estate.run()
    assert estate.told == ["page", "end", "page", "end"]


def test_a_shared_label_joins_alerts_that_time_alone_would_not(noisy):
    host = {"host": "db-1", "job": "node"}
    first = noisy.alert(NOW, "cpu", lasts=HOUR, labels=host)
    stranger = noisy.alert(NOW + 10 * MINUTE, "cpu2", labels=host | {"host": "db-2"})
    assert noisy.of(noisy.alert(NOW + 20 * MINUTE, "disk", labels=host)) is noisy.of(first) is not noisy.of(stranger)


def test_quiet_streams_keep_together_beside_a_noisy_fleet():
    estate = Estate()
    estate.noise(per_hour=30, start=NOW - 2 * DAY, end=NOW + HOUR, stream="fleet")
    alerts = [estate.alert(NOW + 3 * MINUTE * number, "a", f"s{number}", lasts=HOUR) for number in range(5)]
    (incident,) = {estate.of(alert).id: estate.of(alert) for alert in alerts}.values()
    assert (incident.pages, list(incident.parts)) == (True, [f"s{number}" for number in range(5)])


def test_a_burst_in_a_noisy_fleet_is_one_incident_which_pages():
    estate = Estate()
    estate.noise(per_hour=30, start=NOW - 2 * DAY)
    alerts = [estate.alert(NOW + HOUR + number, f"k{number}") for number in range(60)]
    incident = estate.of(alerts[-1])
    assert (incident.id, incident.alert_count, incident.pages) == (alerts[0], 60, True)
    assert incident.merged
    assert estate.told.count("page") == 1


def test_a_noisy_fleet_with_no_history_makes_no_endless_incident():
    estate = Estate()
    estate.noise(per_hour=30, start=NOW, end=NOW + DAY)
    assert max(each.last_opening - each.time for each in estate.run()) <= LONGEST_SPREAD


@pytest.mark.parametrize(("pages_per_week", "least", "most"), [(7, 7, 22), (30, 42, 80)])
def test_history_sets_a_bar_that_holds_from_the_first_day(pages_per_week, least, most):
    estate = Estate(pages_per_week)
    estate.noise(per_hour=3, end=NOW + 14 * DAY)
    pages = [each for each in estate.run() if each.pages]
    assert least <= len(pages) == estate.told.count("page") <= most
    assert sum(each.time < NOW + DAY for each in pages) <= most / 5


def test_real_outages_page_however_many_came_before(noisy):
    outages = [
        [noisy.alert(NOW + 3 * HOUR * number, f"k{key}", critical=True, surprise=30.0) for key in range(25)]
        for number in range(25)
    ]
    assert all(noisy.of(alerts[0]).pages for alerts in outages)


def test_a_key_that_dies_pages_each_time_and_even_in_a_crowd(noisy):
    for day in (0, 1):
        dead = noisy.of(noisy.alert(NOW + day * DAY, "db", dies=True))
        assert dead.paged_time == NOW + day * DAY + 5 * MINUTE
        assert "fallen to next to nothing" in dead.why
    for key in range(100):
        noisy.alert(NOW + 2 * DAY, f"k{key}", page="never")
    assert noisy.of(noisy.alert(NOW + 2 * DAY, "db", dies=True)).pages


@pytest.mark.parametrize(
    ("how", "why"),
    [
        ({"kind": "limit"}, "passed a limit"),
        ({"kind": "silence"}, "gone silent"),
        ({"page": "always"}, "is always"),
        ({"kind": "limit", "page": "never"}, "is never"),
        ({"kind": "forecast"}, "does not stand out"),
    ],
)
def test_some_alerts_page_at_any_weight(noisy, how, why):
    incident = noisy.of(noisy.alert(NOW + HOUR, "k", **how))
    assert why in incident.why
    assert incident.pages == incident.why.startswith("It pages")


def test_the_like_of_a_real_alert_pages_until_that_verdict_is_changed(noisy):
    def judge(verdict):
        judged = Update(Change.JUDGED, 0, first, "k", "anomaly", None, field=FIELD, outcome=verdict)
        noisy.correlator.apply(Source("s", "default", 7), [judged])

    first = noisy.alert(NOW + HOUR, "k")
    assert not noisy.of(first).pages
    judge("real")
    assert "judged real" in noisy.of(noisy.alert(NOW + 5 * HOUR, "k")).why
    assert not noisy.of(noisy.alert(NOW + 9 * HOUR, "k", field=FIELD | {"value": 0.4})).pages
    judge("noise")
    assert not noisy.of(noisy.alert(NOW + 13 * HOUR, "k")).pages


def test_an_incident_is_told_again_only_when_it_is_much_worse():
    estate = Estate()
    for minute, keys in {0: "a", 1: "bc", 6: "d", 7: "ef", 20: "ghijklmnopqrstu"}.items():
        for key in keys:
            estate.alert(NOW + minute * MINUTE, key, lasts=HOUR)
    estate.run()
    assert estate.told == ["page", "worse", "worse", "end"]


def test_two_pages_that_prove_to_be_one_keep_the_ids_that_the_pager_knows():
    estate = Estate()
    older, younger = estate.alert(NOW, "a", "x", lasts=None), estate.alert(NOW + 20 * MINUTE, "a", "y", lasts=None)
    assert len(estate.run()) == 2
    incident = estate.of(estate.alert(NOW + 10 * MINUTE, "a", "z", lasts=None))
    assert (incident.id, incident.merged, incident.open_count) == (older, [younger], 3)
    assert (incident.group_of(older), incident.group_of(younger)) == (older, younger)
    assert estate.told == ["page", "page"]


def test_a_storm_is_of_bounded_size_and_its_one_critical_key_is_the_first_suspect():
    correlator, source = Correlator(), Source("s", "default", 7)
    storm = [Update(Change.OPENED, NOW, f"{key:031x}", f"k{key}", "anomaly", None, surprise=2.0) for key in range(5000)]
    storm[4000].critical = True
    correlator.apply(source, storm)
    ((event, incident),) = correlator.events()
    assert (event, incident.breadth, suspects_of(incident)[0].key) == ("page", 5000, "k4000")
    assert len(msgspec.json.encode(incident)) < 20_000
    closing = {"change": Change.CLOSED, "incident": incident.id, "outcome": "recovered"}
    closings = [msgspec.structs.replace(each, **closing) for each in storm]
    closings[3000].outcome = "adapted"
    correlator.apply(source, closings)
    assert ending_of(incident)[0] == "Not recovered"
    assert [event for event, _ in correlator.events()] == ["end"]


def test_what_began_first_is_suspected_before_what_followed_further_out():
    estate = Estate()
    first = estate.alert(NOW, "db", "db", surprise=5.0)
    estate.alert(NOW + MINUTE, "web", "web", surprise=50.0)
    estate.alert(NOW + MINUTE, "cache", "cache", surprise=50.0, field=FIELD | {"name": "memory"})
    assert [each.key for each in suspects_of(estate.of(first))] == ["db", "cache", "web"]


def test_the_key_that_a_page_is_sent_for_is_among_the_suspects_that_it_lists(noisy):
    for key in range(6):
        noisy.alert(NOW + HOUR, f"k{key}", lasts=HOUR, labels={"host": "a"}, page="never")
    incident = noisy.of(noisy.alert(NOW + HOUR + 10 * MINUTE, "db", dies=True, labels={"host": "a"}))
    assert "'db'" in incident.why
    assert [member.key for member in suspects_of(incident)] == ["k0", "k1", "db", "k2", "k3"]
