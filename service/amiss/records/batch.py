"""Records as a stream takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

import numpy as np

from amiss.records.faults import Faults


@dataclass
class Batch:
    keys: list[str]
    """Each record's key; the empty string in a stream without keys."""
    times: np.ndarray | None
    """(n,) Unix seconds."""
    values: np.ndarray
    """(n, d), NaN where missing."""
    faults: Faults
    """The records to skip. The one that was added last is shown as the stream's `last_error`."""
    ended_keys: Mapping[str, float] = field(default_factory=dict)
    """Keys that the sender says are gone, and the time of their end."""
    missing_keys: Mapping[str, float] = field(default_factory=dict)
    """Series that have left a query's answer though they should go on, and when that was noticed."""
    metric_types: Mapping[str, str] = field(default_factory=dict)
    """By the name of a series: `counter` or `gauge`, as the sender says."""
    counter_starts: np.ndarray | None = None
    """(n,) if the sender says so record by record: when each one's counter began, or NaN for a gauge's."""

    def usable(self) -> np.ndarray:
        """The indices of the records without a fault."""
        return np.delete(np.arange(len(self.keys)), list(self.faults)) if self.faults else np.arange(len(self.keys))

    def keys_at(self, usable: np.ndarray) -> list[str]:
        """The keys of the `usable()` records."""
        return [self.keys[index] for index in usable.tolist()] if self.faults else self.keys


def joined(batches: Sequence[Batch]) -> Batch:
    """Batches of one stream, one after another. Only the last may end keys."""
    if len(batches) == 1:
        return batches[0]
    starts = accumulate((len(batch.keys) for batch in batches[:-1]), initial=0)
    times = [batch.times for batch in batches if batch.times is not None]
    declared = [batch.counter_starts for batch in batches if batch.counter_starts is not None]
    return Batch(
        list(chain.from_iterable(batch.keys for batch in batches)),
        np.concatenate(times) if times else None,
        np.concatenate([batch.values for batch in batches]),
        {start + at: fault for start, batch in zip(starts, batches, strict=True) for at, fault in batch.faults.items()},
        batches[-1].ended_keys,
        batches[-1].missing_keys,
        counter_starts=np.concatenate(declared) if len(declared) == len(batches) else None,
    )
