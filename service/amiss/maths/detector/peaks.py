"""The references of each statistic: its usual peak, and the peaks of its highest separate events.

A channel is a statistic, or one side of a signed one. The first channels are of single records, and keep their
references as records come. A refit works out those of the others again, under the new baseline.
"""

import math
from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Struct, compiled

# A signed statistic's lower side is the channel after it.
ERROR, JUMP, SHORT, SHIFT, DRIFT, RELATION = range(0, 12, 2)
NOISE, STILLNESS, DISTANCE, BREADTH = range(12, 16)
RESIDUAL, HEIGHT, BUCKET, SUSTAINED, HOUR_MEAN, LONG_MEAN = range(16, 28, 2)
CHANNELS = 28
ONLINE, REFITTED = range(2)
EVENTS = 6

_GATES = np.repeat(tuning.GATES, 2)

Channels = Annotated[np.ndarray, "<f4", CHANNELS]


class Peaks(Struct):
    values: Channels
    """As of the latest record."""
    block: Channels
    inverse_gates: Channels
    asked: Channels
    """What a statistic must pass before the classifier is asked about it again in this block."""
    block_has_incident: Annotated[np.ndarray, "u1", 2]
    blocks: Annotated[np.ndarray, "<i4", 2]
    least: Annotated[np.ndarray, "<f4", 2]
    """No reference counts as lower. These three are for the online and for the refitted channels."""
    usual: Channels
    pending: Channels
    """The peak of the event in hand. It is entered once it has passed, so an event is never compared with itself."""
    pending_is_incident: Annotated[np.ndarray, "u1", CHANNELS]
    calm: Channels
    """The highest peak outside incidents."""
    highest: Annotated[np.ndarray, "<f4", (CHANNELS, EVENTS)]


@compiled
def usual(peaks: Peaks, channel: int) -> float:
    return np.float64(max(peaks.usual[channel], peaks.least[ONLINE if channel < RESIDUAL else REFITTED]))


@compiled
def ranked(peaks: Peaks, channel: int, rank: int) -> float:
    """`rank` counts from 1."""
    return max(np.float64(peaks.highest[channel, rank - 1]), usual(peaks, channel))


@compiled
def ordinary(peaks: Peaks, channel: int) -> float:
    """The highest peak that excuses another. An incident's does only if it has come three times, as a habit."""
    return max(np.float64(peaks.calm[channel]), ranked(peaks, channel, 3))


@compiled
def note(peaks: Peaks, first: int, end: int) -> None:
    for channel in range(first, end):
        peaks.block[channel] = max(peaks.block[channel], peaks.values[channel])


@compiled
def close_block(peaks: Peaks, group: int) -> None:
    in_incident, peaks.block_has_incident[group] = peaks.block_has_incident[group], False
    peaks.blocks[group] = blocks = min(peaks.blocks[group] + 1, 1 << 20)
    gain = 1 / min(blocks, tuning.USUAL_BLOCKS)
    # The first records are measured in scales that are only guesses.
    credit = min(0.3 + 0.15 * blocks, 1.0) if group == ONLINE else 1.0
    for channel in range(RESIDUAL * group, CHANNELS if group else RESIDUAL):
        peak, peaks.block[channel], peaks.asked[channel] = credit * peaks.block[channel], 0, 0
        pending, usual_peak = np.float64(peaks.pending[channel]), np.float64(peaks.usual[channel])
        goes_on = in_incident or (peak > tuning.EVENT_ENDS * pending and min(peak, pending) > 1.3 * usual_peak)
        if not goes_on:
            if not peaks.pending_is_incident[channel]:
                peaks.calm[channel] = max(peaks.calm[channel], pending)
            if pending > peaks.highest[channel, EVENTS - 1]:
                _enter(peaks.highest[channel], pending)
            # The tail of an event is no event of its own.
            pending, peaks.pending_is_incident[channel] = np.float64(0), False
            peak = min(peak, 1.3 * usual_peak) if peak < peaks.pending[channel] > 2 * usual_peak else peak
        peaks.pending[channel] = max(pending, peak)
        peaks.pending_is_incident[channel] |= in_incident
        if not in_incident:
            clipped = min(peak, 3 * max(usual_peak, 4 / blocks, tuning.LEAST_PEAK))
            peaks.usual[channel] = math.sqrt(usual_peak**2 + gain * (clipped**2 - usual_peak**2))


@compiled
def _enter(highest: np.ndarray, peak: float) -> None:
    for place in range(EVENTS):
        held = np.float64(highest[place])
        highest[place], peak = max(held, peak), min(held, peak)


@compiled
def set_gates(peaks: Peaks, group: int) -> None:
    peaks.least[group] = max(6 / max(peaks.blocks[group], 1) ** 1.5, tuning.LEAST_PEAK)
    for channel in range(RESIDUAL * group, CHANNELS if group else RESIDUAL):
        gate = max(_GATES[channel] * usual(peaks, channel), tuning.GATE_SIXTH * peaks.highest[channel, EVENTS - 1])
        peaks.inverse_gates[channel] = 1 / gate


@compiled
def fade(peaks: Peaks, factor: float, floor: float) -> None:
    """Scales the online channels' past events, but not under `floor` usual peaks."""
    for channel in range(RESIDUAL):
        least = floor * peaks.usual[channel]
        peaks.calm[channel] = max(factor * peaks.calm[channel], min(peaks.calm[channel], least))
        for place in range(EVENTS):
            peak = peaks.highest[channel, place]
            peaks.highest[channel, place] = max(factor * peak, min(peak, least))


@compiled
def clear_refitted(peaks: Peaks) -> None:
    peaks.blocks[REFITTED], peaks.block_has_incident[REFITTED] = 0, False
    for channel in range(RESIDUAL, CHANNELS):
        peaks.block[channel] = peaks.usual[channel] = peaks.pending[channel] = peaks.calm[channel] = 0
        peaks.pending_is_incident[channel] = False
        for place in range(EVENTS):
            peaks.highest[channel, place] = 0
