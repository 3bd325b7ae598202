"""Running statistics of a field's residuals. Each shows one way of going wrong."""

from typing import Annotated

import numpy as np

from amiss.maths.detector import peaks as channels
from amiss.maths.detector import tuning
from amiss.maths.detector.baseline import Baseline, beyond
from amiss.maths.detector.compiled import Float32, Struct, clip, compiled, inlined
from amiss.maths.detector.peaks import Peaks
from amiss.maths.detector.predictor import Predictor
from amiss.maths.detector.reading import FARTHEST, Reading

# The records that the short, shift and drift statistics average, and those that each is compared with.
_RECENT, _EARLIER = (4.0, 16.0, 128.0), (64.0, 256.0, 2048.0)
_HOUR_BUCKETS, _LONG_BUCKETS, _HEIGHT_BUCKETS = 4, 24, 3
_LARGEST = 1e150

Summary = tuple[float, float, float]
"""A bucket's mean, least and most."""


class Statistics(Struct):
    recent: Annotated[np.ndarray, "<f8", 3]
    earlier: Annotated[np.ndarray, "<f8", 3]
    """Means of the residual. The earlier ones stand still during an episode."""
    recent_value: float
    jump_scale: float
    last_jump: float
    level_value: float
    """The level without its seasons. These four are in the caller's units."""
    residual_size: Float32
    """The mean absolute standardised residual."""
    noise: Float32
    latest: Annotated[np.ndarray, "<f4", 4]
    """The last four standardised residuals."""
    last_bucket: Float32
    last_extremes: Annotated[np.ndarray, "<f4", (2, 2)]
    """The last bucket's least and most: as residuals, and as heights."""
    hour_mean: Float32
    long_mean: Float32
    mean_height: Float32
    last_bucket_had_incident: bool


@compiled
def set_signed(peaks: Peaks, channel: int, size: float) -> None:
    peaks.values[channel] = size = clip(size, -FARTHEST, FARTHEST)
    peaks.values[channel + 1] = -size


@compiled
def height_of(value: float, level: float, unit: float) -> float:
    """The distance from the level, whatever the season. Toward zero it grows as their ratio does, up to 30 times."""
    nearness = 31 * level / (30 * max(value, 0.0) + level) if level > max(value, 0.0) else 1.0
    return clip((value - level) / unit * nearness, -FARTHEST, FARTHEST)


@inlined
def observe(
    statistics: Statistics, peaks: Peaks, predictor: Predictor, reading: Reading, baseline: Baseline, learns: bool
) -> None:
    """Updates the statistics with one value. With `learns`, their scales and earlier means are updated too."""
    value, per_error = clip(reading.value, -_LARGEST, _LARGEST), 1 / reading.error_scale
    height_unit = baseline.height_unit
    residual, seen = beyond(reading.clipped, reading.expectation.alternative), float(predictor.seen)
    for span in range(3):
        recent, earlier = statistics.recent[span], statistics.earlier[span]
        if reading.after_gap:
            recent = earlier = earlier + clip(residual - earlier, -reading.error_scale, reading.error_scale) * (
                not span
            )
        statistics.recent[span] = recent = recent + (residual - recent) * max(1 / _RECENT[span], 1 / seen)
        set_signed(peaks, channels.SHORT + 2 * span, (recent - earlier) * per_error)
        if learns:
            limit = 4 * max(reading.error_scale, statistics.residual_size * reading.expectation.scales[0])
            earlier += clip(residual - earlier, -limit, limit) * max(1 / _EARLIER[span], 1 / seen)
        statistics.earlier[span] = earlier

    # The jump knows no season, so it does not depend on the baseline being right.
    jump = 0.0 if reading.after_gap else value - statistics.recent_value
    jump_scale = max(statistics.jump_scale if predictor.changes else min(abs(jump), height_unit), height_unit / 4096)
    limit = max(tuning.ERROR_CLIP * jump_scale, 3 * abs(statistics.last_jump))
    statistics.last_jump = clip(jump, -limit, limit) if abs(jump) > tuning.ERROR_CLIP * jump_scale else 0.0
    statistics.recent_value = value if reading.after_gap else statistics.recent_value + clip(jump, -limit, limit) / 8
    if learns and reading.changed:
        gain = max(1 / (predictor.changes + 2), 1 / 1024)
        statistics.jump_scale = jump_scale + gain * (min(abs(jump), 2 * tuning.ERROR_CLIP * jump_scale) - jump_scale)
        # The only moves of a constant field are the starts of its incidents, which say nothing of its usual size.
        size, gain = statistics.residual_size, gain * baseline.has_moved
        statistics.residual_size = max(size + gain * (min(abs(reading.standardised), 4 * size) - size), 0.1)

    statistics.noise += (min(abs(reading.error), 2 * tuning.ERROR_CLIP) - statistics.noise) / 16
    for place in range(3):
        statistics.latest[place] = statistics.latest[place + 1]
    statistics.latest[3] = clip(reading.standardised, -FARTHEST, FARTHEST)
    set_signed(peaks, channels.ERROR, reading.error)
    set_signed(peaks, channels.JUMP, jump / jump_scale)
    set_signed(peaks, channels.RESIDUAL, reading.standardised)
    set_signed(peaks, channels.HEIGHT, height_of(value, statistics.level_value, height_unit))
    peaks.values[channels.NOISE] = statistics.noise
    # Zero is where idle fields rest, so staying there is not being stuck.
    is_repeat = not reading.changed and value != 0 and predictor.idle < 0.5
    peaks.values[channels.STILLNESS] = (predictor.repeats + 1) * (1 - predictor.idle) ** 2 / 8 if is_repeat else 0.0


@compiled
def heights_of(values: Summary, level: float, unit: float) -> Summary:
    return height_of(values[0], level, unit), height_of(values[1], level, unit), height_of(values[2], level, unit)


@compiled
def preview_bucket(statistics: Statistics, peaks: Peaks, residuals: Summary, heights: Summary, share: float) -> None:
    """Sets the buckets' statistics as if this one ended now, at `share` of its width. Residuals are standardised."""
    limit = tuning.BUCKET_CLIP * channels.usual(peaks, channels.BUCKET + (residuals[0] < 0))
    mean, clipped = clip(residuals[0], -FARTHEST, FARTHEST), clip(residuals[0], -limit, limit)
    last, hour, long = statistics.last_bucket, statistics.hour_mean, statistics.long_mean
    set_signed(peaks, channels.BUCKET, last + share * (mean - last))
    set_signed(peaks, channels.HOUR_MEAN, hour + share * (clipped - hour) / _HOUR_BUCKETS)
    set_signed(peaks, channels.LONG_MEAN, long + share * (clipped - long) / _LONG_BUCKETS)
    # A logarithm makes little of a high plateau in a spiky field, so its height is followed too.
    height = statistics.mean_height
    set_signed(peaks, channels.MEAN_HEIGHT, height + share * (heights[0] - height) / _HEIGHT_BUCKETS)
    # How far all values of two buckets have stayed to one side. No spike moves this.
    for row, channel, now in ((0, channels.SUSTAINED, residuals), (1, channels.SUSTAINED_HEIGHT, heights)):
        peaks.values[channel] = clip(min(now[1], statistics.last_extremes[row, 0]), 0.0, FARTHEST)
        peaks.values[channel + 1] = clip(-max(now[2], statistics.last_extremes[row, 1]), 0.0, FARTHEST)


@inlined
def close_bucket(statistics: Statistics, peaks: Peaks, residuals: Summary, heights: Summary, in_incident: bool) -> None:
    if statistics.last_bucket_had_incident and not in_incident:
        forget_buckets(statistics)
    preview_bucket(statistics, peaks, residuals, heights, 1.0)
    values, extremes = peaks.values, statistics.last_extremes
    extremes[0, 0], extremes[0, 1] = clip(residuals[1], -FARTHEST, FARTHEST), clip(residuals[2], -FARTHEST, FARTHEST)
    extremes[1, 0], extremes[1, 1] = heights[1], heights[2]
    statistics.last_bucket, statistics.last_bucket_had_incident = values[channels.BUCKET], in_incident
    statistics.hour_mean, statistics.long_mean = values[channels.HOUR_MEAN], values[channels.LONG_MEAN]
    statistics.mean_height = values[channels.MEAN_HEIGHT]
    peaks.block_has_incident[channels.REFITTED] |= in_incident
    channels.note(peaks, channels.BUCKET, channels.CHANNELS)


@compiled
def forget_buckets(statistics: Statistics) -> None:
    statistics.last_bucket = statistics.hour_mean = statistics.long_mean = statistics.mean_height = 0.0
    for row in range(2):
        statistics.last_extremes[row, 0] = statistics.last_extremes[row, 1] = 0.0


@compiled
def forget_episode(statistics: Statistics, predictor: Predictor) -> None:
    """Resets the running means, so that an episode that has ended cannot start another."""
    forget_buckets(statistics)
    statistics.noise, statistics.recent_value = 1.0, clip(predictor.value, -_LARGEST, _LARGEST)
    statistics.earlier[0] = statistics.recent[0]
    for span in range(1, 3):
        statistics.recent[span] = statistics.earlier[span]


@inlined
def suspicion_of(peaks: Peaks, first: int, end: int) -> float:
    """The highest of these channels, each over its gate. They come in pairs, which halves the chain of comparisons."""
    values, inverse_gates, suspicion = peaks.values, peaks.inverse_gates, np.float32(0)
    for upper in range(first, end, 2):
        pair = max(values[upper] * inverse_gates[upper], values[upper + 1] * inverse_gates[upper + 1])
        suspicion = max(suspicion, pair)
    return np.float64(suspicion)
