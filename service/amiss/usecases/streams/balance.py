"""Which streams a worker should hand to which others, so that memory and load are both even. No I/O.

Imbalance is the sum, over workers and over those two resources, of (use² / fair share). Each move lowers it by a
margin, so while streams keep their sizes no move is ever undone.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from amiss.store.workers import Report

Sizes = Mapping[str, tuple[int, float]]
"""By stream: its bytes, and its load."""

# Below this many cores for each worker, load counts for less and less beside memory.
_NEGLIGIBLE_LOAD = 0.0005
# Evening out load may fill a worker this far. The rest is for its own streams to grow.
_FULLEST = 0.8
# Workers whose budgets are this many times the mean use get equal shares of memory. Smaller ones get less.
_AMPLE = 3


class Balance:
    """The workers' use of memory and load, which it updates as it chooses moves. Arrays are (workers, 2)."""

    def __init__(self, reports: Sequence[Report]) -> None:
        self._addresses = [report.address for report in reports]
        self._budgets = np.array([report.budget_bytes for report in reports], float)
        self._use = np.array([(report.memory_bytes, report.load) for report in reports], float).reshape(-1, 2)
        room = np.minimum(self._budgets, _AMPLE * self._use[:, 0].mean() + 1)
        self._shares = np.column_stack([room / room.mean(), np.ones(len(reports))])
        """Relative to the average worker."""

    def moves(self, giver: str, sizes: Sizes, margin: float, most: int) -> list[tuple[str, str]]:
        """Each a stream of the giver's and its successor, the best first. `margin` is a share of the mean use."""
        return list(islice(self._moves(self._addresses.index(giver), sizes, margin), most)) if sizes else []

    def successors(self, sizes: Sizes) -> dict[str, str]:
        """For all the streams of a worker that is leaving, and so is not among these. Some may fit nowhere."""
        names, amounts, chosen = list(sizes), np.array(list(sizes.values()), float).reshape(-1, 2), {}
        unit = self._mean_use(amounts.sum(axis=0))
        for at in np.argsort(-(amounts / unit).sum(axis=1), kind="stable"):
            fits = self._use[:, 0] + amounts[at, 0] <= self._budgets
            if fits.any():
                taker = np.where(fits, self._costs_of_taking(amounts[at : at + 1], unit)[0], np.inf).argmin()
                self._use[taker] += amounts[at]
                chosen[names[at]] = self._addresses[taker]
        return chosen

    def _moves(self, giver: int, sizes: Sizes, margin: float) -> Iterator[tuple[str, str]]:
        names, amounts, unit = list(sizes), np.array(list(sizes.values()), float), self._mean_use()
        weights, is_here = amounts / unit, np.ones(len(names), bool)
        while True:
            savings = (weights * (self._use[giver] - amounts / 2) / unit / self._shares[giver]).sum(axis=1)
            gains = savings[:, None] - self._costs_of_taking(amounts, unit) - margin * weights.sum(axis=1)[:, None]
            # A worker below the mean gives nothing, or streams would reach an empty worker by way of all the others.
            excess = self._use[giver] / self._shares[giver] - self._use.mean(axis=0)
            may_go = is_here & (weights @ (excess / unit) > 0)
            fullest = max(_FULLEST, self._use[giver, 0] / self._budgets[giver])
            fits = self._use[:, 0] + amounts[:, :1] <= min(fullest, 1) * self._budgets
            gains = np.where(may_go[:, None] & fits, gains, 0)
            stream, taker = np.unravel_index(gains.argmax(), gains.shape)
            if gains[stream, taker] <= 0:
                return
            is_here[stream] = False
            self._use[giver] -= amounts[stream]
            self._use[taker] += amounts[stream]
            yield names[stream], self._addresses[taker]

    def _costs_of_taking(self, amounts: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """(streams, workers): half of what each stream would add to the imbalance at each worker."""
        weights = amounts / unit
        return weights @ (self._use / unit / self._shares).T + weights**2 @ (0.5 / self._shares).T

    def _mean_use(self, arriving: np.ndarray | float = 0) -> np.ndarray:
        return np.maximum((self._use.sum(axis=0) + arriving) / len(self._use), [1, _NEGLIGIBLE_LOAD])
