"""Whether a key has plainly died, judged by its own past."""

from collections.abc import Callable, Sequence

import numpy as np

from amiss.maths.detector import Buckets
from amiss.usecases.replies import Document

FALLEN, SOARED = "fallen", "soared"
"""To next to nothing, where it hardly ever is; and to ten times the highest that it has been in two weeks."""

_FACTOR = 10
_RARELY, _RARELY_WITH_ALERTS = 0.01, 0.05
"""Shares of the time. Earlier outages count for less, or one would hide the next."""
_PAST_SECONDS = 14 * 86_400


def outage_of(
    fields: Sequence[Document], names: Sequence[str], onset: float, past: Callable[[], Buckets]
) -> str | None:
    """How, if a third of the fields that are out of range show it. The `past` has the fields `names`.

    A job that skips a run also falls to nothing, but only to where it is between runs. So the key's past decides.
    """
    outside = [field for field in fields if not field["low"] <= field["value"] <= field["high"]]
    fallen = [field for field in outside if 0 <= field["value"] * _FACTOR <= field["expected"]]
    soared = [field for field in outside if field["value"] >= _FACTOR * field["expected"] > 0]
    if not outside or 3 * len(fallen + soared) < len(outside):
        return None
    buckets = past()
    recent = (buckets.until <= onset) & (buckets.start >= onset - _PAST_SECONDS)
    seconds = (buckets.until - buckets.start) * recent

    def is_rarely_as_low(field: Document) -> bool:
        as_low = seconds * (buckets.least[:, names.index(field["name"])] <= field["expected"] / _FACTOR)
        total = seconds.sum()
        return bool(as_low[~buckets.incident].sum() <= _RARELY * total and as_low.sum() <= _RARELY_WITH_ALERTS * total)

    def is_far_above_all(field: Document) -> bool:
        highest = np.fmax.reduce(buckets.most[recent, names.index(field["name"])], initial=0)
        return bool(field["value"] / _FACTOR >= highest > 0)

    falls, rises = sum(map(is_rarely_as_low, fallen)), sum(map(is_far_above_all, soared))
    if 3 * (falls + rises) < len(outside):
        return None
    return FALLEN if falls else SOARED
