"""The record in hand and its settings, as the loop's stages share them. None of it is stored."""

from typing import Annotated

import numpy as np

from amiss.maths.detector.baseline import Expectation
from amiss.maths.detector.compiled import Int8, Struct

FARTHEST = 1e6
"""Standardised residuals are cut off here, for all but the score."""


class Reading(Struct):
    """One field of the record. Residuals are on the modelled scale."""

    value: float
    """A counter's rate, or NaN if it is missing."""
    is_judged: bool
    """It has a value and a fitted baseline."""
    is_scored: bool
    """It also counts in the score, which a field that is new to a warm key does not yet."""
    is_related: bool
    """Whether it takes part in the relations between fields."""
    after_gap: bool
    changed: bool
    elapsed: float
    modelled: float
    expectation: Expectation
    residual: float
    """From the baseline's centre."""
    standardised: float
    """The same in scales, and 0 if it is within the baseline's alternative."""

    forecast: float
    """Of the residual, from the last few."""
    phase_factor: float
    """The baseline's scale at this phase of the season, over its typical scale."""
    error_scale: float
    error: float
    """Of that forecast, in error scales."""
    clipped: float
    """The residual as it is learned."""

    conditional: float
    """The error given the other fields' errors, in its own standard deviations."""
    conditional_scale: float
    """One such deviation."""
    suspicion: float
    """The highest of the statistics, each over its gate."""
    alarm: int
    """The side on which an episode starts, or 0."""
    is_anomalous: bool
    """Its episode goes on."""
    is_out: bool
    """And this very value is part of it."""
    starts_firing: bool
    """Its episode begins to fire at this record."""
    kept: Annotated[np.ndarray, "<f8", 4]
    """What the field showed before a late record, which must change nothing."""


class Context(Struct):
    """The record as a whole."""

    index: int
    mode: int
    time: float
    threshold: float
    alert_after: int
    model_p_value: float
    """NaN unless a model is followed."""
    is_allowed: bool
    """False if a followed model finds the record ordinary, so that it may open no alert."""
    warm_up: int
    """The records that this key needs."""
    is_warm: bool
    relies_on_model: bool
    has_episode: bool
    has_alarm: bool
    has_adapted: bool
    """A firing episode ends at it as the new normal."""
    distance: float
    """Mahalanobis's, squared. It is NaN if no field was judged."""
    deviations: float
    """The same as a normal score."""
    rank: float


class StreamPolicy(Struct):
    false_alarm_rate: float
    band: float
    """Standard deviations that normal noise passes at that rate."""
    warm_up: int
    warm_up_when_old: int
    timed: bool
    follows_model: bool
    adapt_after: float


class KeyPolicy(Struct):
    threshold: float
    alert_after: int


class FieldPolicy(Struct):
    kind: Int8
    direction: Int8
    min_change: float
    min_share: float
