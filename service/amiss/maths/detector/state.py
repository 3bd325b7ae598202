"""All that is kept of a key and of each of its fields. What every record touches comes first, to share cache lines."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from amiss.maths.detector.arrivals import Clock
from amiss.maths.detector.baseline import Baseline
from amiss.maths.detector.compiled import Float32, Int8, Int32, Struct
from amiss.maths.detector.counters import Counter
from amiss.maths.detector.density import Density
from amiss.maths.detector.history import History
from amiss.maths.detector.level import Level
from amiss.maths.detector.peaks import Peaks
from amiss.maths.detector.predictor import Predictor
from amiss.maths.detector.statistics import Statistics

VALUE, EXPECTED, LOW, HIGH, BLAME = range(5)
VERDICTS = 8


class AlertState(IntEnum):
    INACTIVE = 0
    FIRING = 1
    REHEARSING = 2
    """Records that may not alert, such as history, have an alert that would have fired."""


class Reason(IntEnum):
    NONE = 0
    RECOVERED = 1
    ADAPTED = 2
    SUPERSEDED = 3


class Severity(IntEnum):
    NONE = 0
    WARNING = 1
    CRITICAL = 2


class Episode(Struct):
    """A field's time away from its baseline. Sizes are in mean absolute residuals, unless a member says otherwise."""

    side: Int8
    """1 above the baseline, -1 below, and 0 outside an episode."""
    is_firing: bool
    """It is part of its key's alert. Settings and verdicts can keep an episode from firing."""
    is_stuck: bool
    is_decoupled: bool
    """It no longer follows the fields that it usually moves with."""
    is_confirmed: bool
    """It is the like of one that a person called real."""
    is_returning: bool
    """It is on its way back to the long-standing level after an accepted change, so it does not fire."""
    has_adapted: bool
    smoothed: Annotated[np.ndarray, "<f4", 3]
    usual_squares: Annotated[np.ndarray, "<f4", 3]
    depths: Annotated[np.ndarray, "<f4", 3]
    """The smoothed residual, its usual square and its size in this episode: for SHIFTED, SCATTERED and SLIGHT."""
    anchor: Float32
    """Where the field was before it began."""
    worst_size: Float32
    """The largest recent size. It fades within about an hour."""
    hysteresis: Float32
    """Multiplies the calm records that it needs to end. It grows if the episode keeps coming back."""
    records: Int32
    calm_records: Int32
    out_records: Int32
    returned_records: Int32
    recovered_at: int
    """In values seen."""
    onset: float
    anomalous_time: float
    returned_time: float
    shift: float
    """The mean of its latest residuals."""
    recent_worst: float
    extent: float
    """These two are distances from the baseline in the caller's units."""


class Verdicts(Struct):
    """The latest that people gave, newest first. A size is in the caller's units, with its sign, and 0 for none."""

    sizes: Annotated[np.ndarray, "<f4", VERDICTS]
    durations: Annotated[np.ndarray, "<f4", VERDICTS]
    starts: Annotated[np.ndarray, "<f8", VERDICTS]
    is_real: Annotated[np.ndarray, "u1", VERDICTS]


class Field(Struct):
    shown: Annotated[np.ndarray, "<f8", 5]
    """Value, expected, low, high and blame, as of the latest record."""
    counter: Counter
    predictor: Predictor
    statistics: Statistics
    level: Level
    episode: Episode
    verdicts: Verdicts
    peaks: Peaks
    baseline: Baseline
    history: History


class Alert(Struct):
    state: Int8
    severity: Int8
    age: Int32
    """In records."""
    strikes: Int32
    """Flagged records that count toward `alert_after`."""
    since_flag: Int32
    onset: float
    opened_time: float
    last_out_time: float


class Key(Struct):
    learned: int
    is_borrowed: bool
    """Its baseline came from a peer, so it needs no warm-up."""
    awaits_refit: bool
    refit_time: float
    seed: int
    """A number that differs from key to key, such as a hash of its name. It spreads a fleet's refits over the day."""
    score: float
    alert: Alert
    clock: Clock
    density: Density
