"""The references of each statistic: its usual peak, and the peaks of its highest separate events.

A channel is a statistic, or one side of a signed one. The first channels are of single records, and keep their
references as records come. A refit works out those of the others again, under the new baseline.
"""

from typing import Annotated

import numpy as np

from amiss.maths.detector import tuning
from amiss.maths.detector.compiled import Struct, compiled, inlined

# A signed statistic's lower side is the channel after it.
#   ERROR, JUMP          the value less its one-step forecast; and less its mean over 8 records
#   SHORT, SHIFT, DRIFT  the residual's mean over 4, 16 and 128 records, less its earlier mean
#   RELATION             the error given the other fields' errors
#   NOISE, STILLNESS     the size of the last 16 errors; how long a field that usually moves has not
#   DISTANCE, BREADTH    of the whole key: its Mahalanobis distance, and how many fields are near or past their gates
#   RESIDUAL, HEIGHT     the value less its baseline; and less its level, whatever the season
#   BUCKET to LONG_MEAN  the residual's mean over 1, 4 and 24 buckets; SUSTAINED is its least over two
#   The last two         the height's mean over 3 buckets, and its least over two
ERROR, JUMP, SHORT, SHIFT, DRIFT, RELATION = range(0, 12, 2)
NOISE, STILLNESS, DISTANCE, BREADTH = range(12, 16)
RESIDUAL, HEIGHT, BUCKET, SUSTAINED, HOUR_MEAN, LONG_MEAN = range(16, 28, 2)
MEAN_HEIGHT, SUSTAINED_HEIGHT = range(28, 32, 2)
CHANNELS = 32
ONLINE, REFITTED = range(2)
EVENTS = 6

_GATES = np.repeat(tuning.GATES, 2)
_EVENT_ENDS, _RAISED = np.float32(tuning.EVENT_ENDS), np.float32(tuning.EVENT_ABOVE)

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
    calm = np.float64(peaks.calm[channel])
    return max(calm if calm < tuning.WILD_PEAK * ranked(peaks, channel, 2) else 0.0, ranked(peaks, channel, 3))


@inlined
def note(peaks: Peaks, first: int, end: int) -> None:
    for channel in range(first, end):
        peaks.block[channel] = max(peaks.block[channel], peaks.values[channel])


@inlined
def close_block(peaks: Peaks, group: int) -> None:
    """Adds the block's peaks to the references of one group of channels. High blocks in a row are one event."""
    in_incident, peaks.block_has_incident[group] = peaks.block_has_incident[group] != 0, False
    peaks.blocks[group] = blocks = min(peaks.blocks[group] + 1, 1 << 20)
    gain = np.float32(0 if in_incident else 1 / min(blocks, tuning.USUAL_BLOCKS))
    # The first records are measured in scales that are only guesses.
    credit = np.float32(min(0.3 + 0.15 * blocks, 1.0) if group == ONLINE else 1.0)
    least, zero = np.float32(max(4 / blocks, tuning.LEAST_PEAK)), np.float32(0)
    first, end = RESIDUAL * group, CHANNELS if group else RESIDUAL
    for channel in range(first, end):  # This loop has no branch, so that it handles all channels at once.
        peak, pending, usual_peak = credit * peaks.block[channel], peaks.pending[channel], peaks.usual[channel]
        raised, was_incident = _RAISED * usual_peak, peaks.pending_is_incident[channel] != 0
        goes_on = in_incident | ((peak > _EVENT_ENDS * pending) & (min(peak, pending) > raised))
        # The tail of an event is no event of its own.
        is_tail = (not goes_on) & (peak < pending) & (pending > usual_peak + usual_peak)
        peak = min(peak, raised) if is_tail else peak
        peaks.block[channel] = ended = zero if goes_on else pending
        peaks.calm[channel] = max(peaks.calm[channel], zero if was_incident else ended)
        peaks.pending[channel] = max(pending - ended, peak)
        peaks.pending_is_incident[channel] = in_incident | (was_incident & goes_on)
        clipped = min(peak, np.float32(3) * max(usual_peak, least))
        peaks.usual[channel] = np.sqrt(usual_peak * usual_peak + gain * (clipped * clipped - usual_peak * usual_peak))
    for channel in range(first, end):
        if peaks.block[channel] > peaks.highest[channel, EVENTS - 1]:
            _enter(peaks.highest[channel], np.float64(peaks.block[channel]))
    for channel in range(first, end):
        peaks.block[channel] = peaks.asked[channel] = 0


@compiled
def _enter(highest: np.ndarray, peak: float) -> None:
    for place in range(EVENTS):
        held = np.float64(highest[place])
        highest[place], peak = max(held, peak), min(held, peak)


@compiled
def set_gates(peaks: Peaks, group: int) -> None:
    """A gate is the size that a statistic must pass before the classifier is run, which most records never need."""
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
