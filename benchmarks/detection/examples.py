"""The features that the detector gathers on a series, sorted into bags to fit the classifier on.

An alert needs only one record of an incident, and one record of a quiet stretch makes a false alert. So each incident
is a bag, as is each quiet stretch, and the classifier is fitted to the record that it thinks most of in each.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from amiss.maths.detector import Settings
from amiss.maths.detector.batch import work_for
from amiss.maths.detector.features import FEATURES
from benchmarks.detection.made.kit import Situation
from benchmarks.detection.network import log_odds
from benchmarks.detection.replay import replay
from benchmarks.detection.suites import TOLERANCE, Series, incidents

_QUIET_STRETCH = 120  # Records.
_AFTERMATH = 30  # Records after an incident, which are in no bag.
_LONGEST_WAIT = 60  # Records of a labelled incident in which its alert should open.
_STALE_EPISODE = 12  # Records into a false episode, after which the field shows nothing that could open an alert.
_CANDIDATES = 4, 24  # That a quiet bag and an incident keep.
_TELLING = [place for place, name in enumerate(FEATURES) if name.endswith(("/usual", "/ordinary"))]


@dataclass(frozen=True)
class Examples:
    features: np.ndarray  # (m, len(FEATURES))
    bags: np.ndarray  # (m,) in rising order
    is_incident: np.ndarray  # (m,)


def of_labelled(series: Series, whole_incidents: bool, settings: Settings) -> Examples:
    first, last = incidents(series.labels)
    until = last if whole_incidents else np.minimum(last, first + _LONGEST_WAIT)
    return _examples(series, np.column_stack([first - TOLERANCE // 2, until + 3]), series.history, settings)


def of_situation(situation: Situation, series: Series, settings: Settings) -> Examples:
    windows = [(incident.start, incident.start + incident.within) for incident in situation.incidents]
    settled = int((series.times - series.times[0] < situation.settled).sum())
    if series.settings.get("direction"):
        settled = len(series.times)  # What goes the other way is neither an incident nor quiet.
    return _examples(series, np.array(windows, int).reshape(-1, 2), settled, settings)


@lru_cache(2)
def _work(d: int):
    return work_for(d, log_rows=400_000)


def _examples(series: Series, windows: np.ndarray, settled: int, settings: Settings) -> Examples:
    n, d = series.values.shape
    work = _work(d)
    work.alarms.log_length[0] = 0
    replay(series, settings, work)
    feature_log = work.alarms.feature_log[: work.alarms.log_length[0]]

    bag_of = len(windows) + np.arange(n) // (_QUIET_STRETCH if series.history else max(n // 32, _QUIET_STRETCH))
    bag_of[:settled] = -1
    for first, last in zip(*incidents(series.labels), strict=True):
        bag_of[max(first - TOLERANCE, 0) : last + _AFTERMATH] = -1
    for bag, (first, last) in enumerate(windows):
        bag_of[max(first, 0) : last + 1] = bag
    bags = bag_of[feature_log[:, 0].astype(int)]
    kept = np.flatnonzero((bags >= 0) & ((bags < len(windows)) | (feature_log[:, 2] < _STALE_EPISODE)))
    return _shortlisted(feature_log[kept, 3:], bags[kept], len(windows), settings)


def _shortlisted(features: np.ndarray, bags: np.ndarray, incident_bags: int, settings: Settings) -> Examples:
    """Keeps each bag's most suspicious records, by a plain measure and by the classifier that was in the loop."""
    is_kept = np.zeros(len(bags), bool)
    for suspicion in ((features[:, _TELLING] ** 3).sum(axis=1), log_odds(settings.classifier, features)):
        order = np.lexsort((-suspicion, bags))
        places = np.arange(len(order)) - np.searchsorted(bags[order], bags[order])
        is_kept[order[2 * places < np.take(_CANDIDATES, bags[order] < incident_bags)]] = True
    kept = order[is_kept[order]]
    return Examples(features[kept].astype(np.float16), bags[kept], bags[kept] < incident_bags)
