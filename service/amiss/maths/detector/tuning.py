"""The detector's tuned numbers, each with its reason. What is fitted stands in `classifier.json`.

The classifier was fitted with these values, so fit it again after changing one above "Episodes".
"""

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0

# Clocks and counters
LEAP_STEPS, LEAP_SECONDS = 8, 10 * MINUTE  # A pause longer than both may be a wrong clock.
LEAP_RECORDS = 64  # After this many records, the clock that leapt is believed.
GAP_STEPS, GAP_SECONDS = 8, 2 * MINUTE  # After a pause longer than both, the last values predict nothing.
RISES_OF_A_COUNTER = 16  # A gauge seldom rises this often without a fall.

# A daily key would take 200 days to warm up. Seven weeks show its level and its week, with a quarter of the records.
SLOW_WARM_UP_SECONDS, SLOW_WARM_UP_SHARE = 49 * DAY, 0.25

# Refits
FIRST_VALUES = 8  # A field starts from the median of these, so a wild first one does no harm.
YOUNG_BUCKETS = 512  # A young history is kept finer than ten minutes, in at most this many buckets.
GROWTH_BETWEEN_REFITS = 1 / 3  # All refits of a young field together then cost four times the last one.
QUANTILE_SAMPLE = 160  # Values that a quantile is estimated from. More would cost time and change little.
# These shares of the mean and of the lowest values give what is added before the logarithm, so that zero is far but not
# infinitely far. For a field that keeps clear of zero it is small, so that a change in proportion is a plain shift.
LOG_OFFSET, LEAST_LOG_OFFSET = 0.1, 0.05

# Seasons
CYCLES, WEEKS = 14, 6  # A profile is the median of this many, so it follows a new shape within half of them.
SMOOTHING = 3  # Buckets to each side. A profile's smooth and sharp parts are trusted separately.
SURE_SMOOTH, SURE_SHARP = 3.5, 2.5  # Typical errors past which a profile is kept without shrinking.
LEAST_CORRELATION = 0.5  # Of a period with its multiples. Wandering noise reaches 0.3 by chance.
LONGEST_SOUGHT_PERIOD = 448  # Buckets: three days. The search costs the square of this.
LONG_INCIDENT = 6 * HOUR  # An incident this long may be a first working day or weekend, so it may come again.
YOUNG_DAYS = 4  # Until then a running median of days cannot pass over a step, so an accepted one is taken out.
REGIME_CHANGE = 2.5  # If an accepted change alters the errors by this factor, what came before it is left out.
REGIME_SECONDS, REGIME_BUCKETS = 14 * DAY, 288  # A change older than both has become the long-standing level.

# Level
LEVEL_MEMORY, LEAST_LEVEL_BUCKETS = 12 * HOUR, 24  # Slow enough that a fault of some hours stands out against it.
LEVEL_CLIP = 2.0  # Typical residuals. A bucket moves the level no more than one at this distance would.
TREND_BUCKETS = 24  # A trend must hold in four of five blocks of this length, so that a step is none.

# Scales
HABIT_CYCLES = (3, 10, 21)  # At each of these counts of cycles, a phase's scale ignores one more outlier.
SCALE_NOISE = 1.25  # A phase's scale that is within this factor of its neighbours' differs only by chance.
LEAST_SCALE = 0.12  # Of the field's overall scale. A quieter phase may only have been lucky.
LEAST_NOISE = 0.05  # Of its typical move. A field without noise is still not foreseen exactly.
FEW_MOVES, LEAST_MOVE = 8, 0.01  # A field that has moved less often is taken to move by this share of its level.

# Precedents
HABIT_SHARE = 0.35  # Of the cycles, that must have had a swing at this phase. Weekends alone are 0.29 of days.
SLACKS = (20 * MINUTE, 90 * MINUTE)  # How early or late a punctual job may be, and one that waits its turn.

# The one-step forecast
ERROR_CLIP = 6.0  # Scales at which a lone error is cut off before it is learned.
SCALE_MEMORY, LEAST_SCALE_RECORDS = DAY, 192  # Long enough that rising noise shows before it is learned.
REGRESSION_MEMORY = 2048  # Records.
DENSITY_MEMORY = 8192  # Records, for the covariance and for the ranks that give p-values.
RELEARNING_RECORDS = 48  # After a new normal, a field's scale is too rough to judge other fields by for this long.
BAND_CAP = 1.3  # Times the highest ordinary peak. A Gaussian band would be far too wide for a skewed field.
OVER_HIGHEST = 2.0  # Times the highest value is the most that is expected. A band may reach as far again.

# Statistics and their references
BLOCK = 16  # Records that share a peak.
USUAL_BLOCKS = 256  # The usual peak forgets over this many blocks.
LEAST_PEAK = 0.03  # What a statistic that never moves is compared with.
EVENT_ENDS = 0.6  # An event is over when its statistic has fallen to this share of its peak.
EVENT_ABOVE = 1.3  # Usual peaks that a statistic must stay above for its event to go on.
WILD_PEAK = 30.0  # A peak this many times the next highest was an incident, even if it came too early to alert.
PEAK_HALF_LIFE, HALF_LIFE_RECORDS = 14 * DAY, (1000, 50_000)  # For the peaks that no refit works out again.
# The classifier is asked only when a statistic passes this many usual peaks, and this share of its sixth highest. There
# is one for each pair of channels. A slow statistic's blocks are much alike, so its usual peak is low.
GATES, GATE_SIXTH = (1.8, 1.8, 2.1, 2.8, 4.0, 1.8, 1.7, 2.0, 1.8, 1.8, 2.3, 2.3, 2.8, 4.0, 2.8, 2.8), 0.7
BUCKET_CLIP = 4.0  # Usual peaks at which a bucket is cut off in the longer means, so that a spike does not linger.

# Episodes
THRESHOLD = 0.0  # Log odds of an incident at which an episode starts, at medium sensitivity.
SENSITIVITY_STEP = 1.5  # What low sensitivity adds to the threshold, and high takes from it.
SUPERSEDING = 1.5  # Log odds more that another field needs during an alert, times ln(1 + the number of fields).
FAR_WORSE = 2.0  # An episode that reaches this multiple of its recent worst opens a new alert.
RECOVERY_REACH = 2.7  # Usual sizes of the smoothed residual within which a field counts as back.
CALM_RECORDS, CALM_SECONDS = 10, 4 * MINUTE  # An episode ends after this much calm, so that it does not flap.
SETTLING_RECORDS = 6  # An episode may still be reaching its depth in these.
ADAPTING_RECORDS = 7  # A change needs these as well as `adapt_after`, so daily data shows each weekday first.
DECOUPLED = 4.0  # Standard deviations from what the other fields imply, past which a relation is broken.
RETURN_RECORDS, RETURN_SECONDS = 3, 10 * MINUTE  # At the long-standing level, before an accepted change is undone.
RETURN_TIMEOUT = HOUR  # A field may take this long on its way back to that level, without an alert.

# Alerts and verdicts
OPENING_RECORDS, OPENING_SECONDS = 8, 8 * MINUTE  # Fields that fail within both are part of one alert.
STRIKES_APART = 30  # The most records between two flags that count toward `alert_after`.
CRITICAL, CRITICAL_SECONDS = 10.0, 5 * MINUTE  # Critical: ordinary peaks x (1 + duration / this time) reaches 10.
SUPPRESSED_SIZE, SUPPRESSED_DURATION = 1.5, 2.0  # `noise` excuses episodes up to these multiples of its own.
CONFIRMED_SIZE, UNSUPPRESSED_SIZE = 0.7, 1.7  # From these multiples of a `real` and a `noise` one, the like alerts.
MODEL_WARM_UP = 256  # Records for which a key relies on its followed model's p-values alone.
MODEL_ALARM = 1e-3  # A model's p-value this far under the false-alarm rate starts an episode.
