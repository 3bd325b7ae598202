"""What goes into the detector and what comes out: n records of d fields, belonging to k keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from amiss.maths.detector import classifier as classifiers
from amiss.maths.detector import tuning
from amiss.maths.detector.reading import FieldPolicy, KeyPolicy, StreamPolicy

Sensitivity = Literal["low", "medium", "high"]
Severity = Literal["warning", "critical"]
Reason = Literal["recovered", "adapted", "superseded"]

_SENSITIVITY_STEPS = {"low": 1, "medium": 0, "high": -1}


@dataclass(frozen=True)
class Policy:
    """The settings that may differ from key to key. The arrays are (d,)."""

    kinds: np.ndarray
    direction: np.ndarray  # 0 for both ways, 1 for up, -1 for down
    min_change: np.ndarray  # in the caller's units
    min_share: np.ndarray  # of the expected value
    sensitivity: Sensitivity = "medium"
    alert_after: int = 1

    @classmethod
    def default(cls, d: int) -> "Policy":
        return cls(np.zeros(d, np.int8), np.zeros(d, np.int8), np.zeros(d), np.zeros(d))


@dataclass(frozen=True)
class Settings:
    """A stream's settings. All but `timed` may change between batches."""

    false_alarm_rate: float
    warm_up: int
    season: float | Literal["auto", "none"]
    timezone: str
    timed: bool
    adapt_after: float
    policies: Sequence[Policy]
    follows_model: bool = False
    """If so, the first field is the model's score, and the others are only kept as history."""
    classifier: np.ndarray = field(default_factory=classifiers.shipped)

    @classmethod
    def default(cls, d: int, timed: bool = False) -> "Settings":
        return cls(0.001, 200, "auto", "UTC", timed, tuning.DAY, [Policy.default(d)])

    @property
    def period(self) -> float:
        """The seconds of a season, 0 for none, or NaN to find them."""
        if self.season == "none":
            return 0.0
        return float(self.season) if self.timed and self.season != "auto" else np.nan

    @property
    def band(self) -> float:
        """Standard deviations that normal noise passes at the false-alarm rate."""
        return -NormalDist().inv_cdf(self.false_alarm_rate / 2)

    @property
    def least_records(self) -> int:
        """That a key needs before it is judged."""
        return max(self.warm_up, 2 * tuning.FIRST_VALUES)

    @property
    def least_records_when_old(self) -> int:
        """The same for a key whose records come so seldom that they already span weeks."""
        return max(int(self.warm_up * (tuning.SLOW_WARM_UP_SHARE if self.timed else 1)), 2 * tuning.FIRST_VALUES)

    @cached_property
    def packed(self) -> tuple[np.ndarray, ...]:
        """For the loop: the stream's policy (1,), those for keys (p,) and for fields (p, d), and the classifier."""
        warm_ups = self.least_records, self.least_records_when_old
        numbers = self.false_alarm_rate, self.band, *warm_ups, self.timed, self.follows_model, self.adapt_after
        keys = np.zeros(len(self.policies), KeyPolicy.dtype)
        fields = np.zeros((len(self.policies), len(self.policies[0].kinds)), FieldPolicy.dtype)
        for row, policy in enumerate(self.policies):
            steps = _SENSITIVITY_STEPS[policy.sensitivity]
            keys[row] = tuning.THRESHOLD + steps * tuning.SENSITIVITY_STEP, policy.alert_after
            fields["kind"][row], fields["direction"][row] = policy.kinds, policy.direction
            fields["min_change"][row], fields["min_share"][row] = policy.min_change, policy.min_share
        return np.array([numbers], StreamPolicy.dtype), keys, fields, self.classifier


class Extent(NamedTuple):
    """How long an alert's cause lasted, by its key's own clock, and how far it went."""

    start: float
    end: float
    sizes: np.ndarray  # (d,) each field's farthest distance from its baseline, or 0 if it had no part in the alert


class Explanation(NamedTuple):
    """Each is (m, d). A field that was not judged has NaN, and a share of 0."""

    value: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    share: np.ndarray


@dataclass(frozen=True)
class Opened:
    """An alert that opened at record `index`. The arrays are (d,); a field that was not judged has a share of 0."""

    index: int
    key: int
    severity: Severity
    value: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    share: np.ndarray
    stuck: np.ndarray  # bool: it has stopped changing
    rehearsed: bool = False  # its record, such as one of history, may not alert


@dataclass(frozen=True)
class Raised:
    index: int
    key: int
    severity: Severity
    rehearsed: bool = False


@dataclass(frozen=True)
class Closed:
    index: int
    key: int
    reason: Reason
    ended: float  # the time of the last anomalous record; NaN without times
    extent: Extent
    rehearsed: bool = False


@dataclass(frozen=True)
class Results:
    """The outcome of a batch, in posted order. Numbers are NaN where nothing was judged."""

    scores: np.ndarray  # (n,) negative log-likelihood, in nats
    p_values: np.ndarray  # (n,)
    flags: np.ndarray  # (n,) bool, as are the next four
    warming_up: np.ndarray
    late: np.ndarray
    partial: np.ndarray
    alerting: np.ndarray
    values: np.ndarray  # (n, d) as judged, so rates for counters
    expected: np.ndarray  # (n, d), as are the next two
    low: np.ndarray
    high: np.ndarray
    events: list[Opened | Raised | Closed]
