"""A model's training records in brief, for recent traffic to be compared with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from amiss.errors import Unusable
from amiss.maths.checks import numbers
from amiss.maths.densities.scales import LARGEST_VALUE, sample

if TYPE_CHECKING:
    from amiss.maths.model import Model

# Cuts are bin edges. These shares of records lie beyond them on either side. One more lies far beyond all records.
TAILS = np.array([0.001, 0.01, 0.04, 0.1, 0.2, 0.35])
CUTS = 2 * (len(TAILS) + 1)
# Records with p-values under these are counted. Those under the second are also blamed on a field.
LEVELS = np.array([0.2, 0.05, 0.01, 0.001, 1e-6])
BLAMED_LEVEL = 1
MOST_RECORDS = 50_000
MOST_BLAMED = 500
DRAWN = 20_000


@dataclass(frozen=True, eq=False)
class Reference:
    """`cuts`, (d, CUTS), are rising quantiles of each field, and `below` the shares of new records expected under them.

    Traffic is as in training whether or not it has the anomalies that were set aside. So `below` is (2, d, CUTS) and
    `rare`, the shares under each of LEVELS, is (2, levels): without those records, and with them.
    `blame`, (d,), is how often each field is the most surprising in a rare record.
    """

    records: int
    cuts: np.ndarray
    below: np.ndarray
    rare: np.ndarray
    blame: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, aside: np.ndarray, model: "Model") -> Self:
        """For complete (n, d) values, of which those in the (n,) mask were set aside."""
        rows = sample(np.arange(len(values)), MOST_RECORDS, seed=0)
        values, aside = values[rows], aside[rows]
        kept, p_values = np.sort(values[~aside].T), model.judge(values).p_values
        n = kept.shape[1]
        ranks = np.maximum(np.rint(TAILS * (n + 1)).astype(int), 1)
        low, high, middle = kept[:, ranks - 1], kept[:, n - ranks[::-1]], kept[:, [n // 2]]
        reach = np.maximum(kept[:, -1:] - middle, middle - kept[:, :1])
        # A value that equals a cut counts as inside it, so a field's usual value is in no tail.
        cuts = np.hstack([np.nextafter([kept[:, :1] - reach], -np.inf)[0], np.nextafter(low, -np.inf), high])
        cuts = np.hstack([cuts, kept[:, -1:] + reach])
        counts = np.array([np.searchsorted(*pair, side="right") for pair in zip(kept, cuts, strict=True)])
        below = counts / n
        # A new value passes the k-th of n with a chance of k/(n + 1). Small segments would all seem to drift otherwise.
        untied = np.hstack([counts[:, 1 : CUTS // 2] == ranks - 1, counts[:, CUTS // 2 : -1] == n + 1 - ranks[::-1]])
        untied &= np.hstack(
            [low < kept[:, np.minimum(ranks, n - 1)], high > kept[:, np.maximum(n - ranks[::-1] - 1, 0)]]
        )
        below[:, 1:-1] = np.where(untied, np.append(ranks, n + 1 - ranks[::-1]) / (n + 1), below[:, 1:-1])
        below = np.maximum.accumulate(below, axis=1)
        with_aside = (n * below + (values[aside][:, :, None] <= cuts).sum(axis=0)) / len(values)
        # A fit scores its own records too well, so the share of rare ones is at least what the calibration gives.
        rare = np.maximum((p_values[~aside, None] < LEVELS).mean(axis=0), LEVELS)
        all_rare = (n * rare + (p_values[aside, None] < LEVELS).sum(axis=0)) / len(values)
        rarest = np.argsort(p_values)[: int(LEVELS[BLAMED_LEVEL] * len(values)) + 1]
        blamed = model.explain(values[sample(rarest, MOST_BLAMED, seed=0)]).share.argmax(axis=1)
        blame = np.bincount(blamed, minlength=len(cuts)) / len(blamed)
        return cls(n, cuts, np.array([below, with_aside]), np.array([rare, all_rare]), blame)

    @classmethod
    @np.errstate(all="ignore")
    def drawn(cls, model: "Model") -> Self:
        """For a model that came without one, from its density. That is near enough to rank fields, and no more."""
        values = np.clip(model.density.draw(np.random.default_rng(0), DRAWN).T, -LARGEST_VALUE, LARGEST_VALUE)
        drawn = cls.fit(np.nan_to_num(values), np.zeros(DRAWN, bool), model)
        return cls(model.calibration.records, drawn.cuts, drawn.below, np.array([LEVELS, LEVELS]), drawn.blame)

    def to_document(self) -> dict[str, Any]:
        shares = {name: np.round(getattr(self, name), 7).tolist() for name in ("below", "rare", "blame")}
        return {"records": self.records, "cuts": self.cuts.tolist(), **shares}

    @classmethod
    def from_document(cls, document: dict[str, Any], width: int) -> Self:
        shapes = {"cuts": (width, CUTS), "below": (2, width, CUTS), "rare": (2, len(LEVELS)), "blame": (width,)}
        cuts, *shares = (numbers(document, name, shape) for name, shape in shapes.items())
        if any(each.min() < 0 or each.max() > 1 for each in shares):
            raise Unusable("the reference's `below`, `rare` and `blame` must be from 0 to 1")
        if (cuts[:, 1:] < cuts[:, :-1]).any() or (np.diff(shares[0]) < 0).any():
            raise Unusable("each list in the reference's `cuts` and `below` must rise")
        if not 1 <= (records := float(numbers(document, "records", ()))) <= 1e15:
            raise Unusable("the reference's `records` must be a count")
        return cls(int(records), cuts, *shares)
