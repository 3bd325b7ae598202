"""What a mixture expects of each field, given a record's other fields."""

import numpy as np
from scipy.special import ndtri

from amiss.maths.densities.components import Components, log_sum

# In deviations from the components. A fit knows nothing of how fields go together beyond this, and chance
# correlations, carried so far, would expect absurd values.
FARTHEST_KNOWN = 6
# Farther out, squares overflow, and the blame is the same.
FARTHEST_TOLD_APART = 1e6


class Conditionals:
    """Given the rest, a field follows a mixture of one bell for each component. Work arrays are (k, d, m).

    Most requests explain a record or two, so the time goes by NumPy calls, and all that can be is worked out once.
    """

    def __init__(self, components: Components) -> None:
        self._whiten = components.whiten
        self._known, self._told_apart = _box(components, FARTHEST_KNOWN), _box(components, FARTHEST_TOLD_APART)
        self._widths = 1 / np.linalg.norm(components.whiteners, axis=1)[:, :, None]
        self._to_residuals = components.whiteners.mT * self._widths
        self._log_peaks = components.log_peaks[:, :, None]
        self._log_widths = np.log(self._widths)

    def expect(self, values: np.ndarray, rate: float) -> np.ndarray:
        """As `Density.expect`."""
        given = _clip(values, *self._known)
        whitened = _clip(self._whiten(given), -1e100, 1e100)
        given_residuals = self._to_residuals @ whitened
        centres = given.T - given_residuals * self._widths
        # How many widths the value lies above each bell's centre.
        residuals = given_residuals + (_clip(values, *self._told_apart) - given).T / self._widths
        drops = 0.5 * np.square(residuals)  # of each bell's log-density, from its centre to the value
        if len(centres) == 1:
            margins = ndtri(rate / 2) * self._widths
            return np.concatenate([centres, centres + margins, centres - margins, drops])

        other_distances = np.add.reduce(np.square(whitened), axis=1, keepdims=True) - np.square(given_residuals)
        log_heights = self._log_peaks - 0.5 * other_distances
        log_heights -= np.maximum.reduce(log_heights)
        weights = np.exp(log_heights + self._log_widths)
        weights /= np.add.reduce(weights)
        surprise = -log_sum(log_heights - drops)

        # Each bell's range leaves out `rate` of all records, so a bell that weighs less than that has none.
        reach = -ndtri(np.minimum(rate / 2 / weights, 0.25))
        weights *= weights >= np.minimum(np.maximum.reduce(weights), rate)
        weights *= _on_reported_side(residuals, reach, weights)
        expected = np.add.reduce(centres * weights) / np.add.reduce(weights)
        margins = np.where(weights, reach * self._widths, -np.inf)
        low, high = np.minimum.reduce(centres - margins), np.maximum.reduce(centres + margins)
        return np.array([expected, low, high, surprise])


def _on_reported_side(residuals: np.ndarray, reach: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which bells to report: all, unless the value is in a gap between them; then those on its weightier side."""
    covered = np.logical_or.reduce(weights * (np.abs(residuals) <= reach))
    weightier_below = np.add.reduce(np.copysign(weights, residuals)) >= 0
    return covered | ((residuals > 0) == weightier_below)


def _box(components: Components, deviations: float) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest values, (d,), that are within so many deviations of some component."""
    reach = deviations * np.sqrt(components.covariances.diagonal(axis1=1, axis2=2))
    return (components.means - reach).min(axis=0), (components.means + reach).max(axis=0)


def _clip(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """`np.clip` takes twice as long on a few values."""
    return np.minimum(np.maximum(values, low), high)
