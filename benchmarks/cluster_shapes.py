"""Made groups that are no round Gaussians, and that the eye counts without doubt."""

from collections.abc import Callable

import numpy as np
from sklearn.datasets import make_circles, make_moons

Blob = Callable[[np.random.Generator, int, int], np.ndarray]


def directions(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    points = rng.normal(size=(n, d))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def lumpy(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    """Five overlapping lumps of different widths, the same at any size of sample."""
    centers, widths = 0.4 * directions(rng, 5, d), rng.uniform(0.25, 0.4, (5, 1))
    lump = rng.integers(5, size=n)
    return centers[lump] + widths[lump] * rng.normal(size=(n, d))


def long(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return rng.normal(size=(n, d)) * np.geomspace(0.6, 0.1, d) @ turn


# Each has nearly all of its points within about 1.5 of the origin along any one direction.
BLOBS: dict[str, Blob] = {
    "box": lambda rng, n, d: rng.uniform(-1, 1, (n, d)),
    "ball": lambda rng, n, d: 1.5 * directions(rng, n, d) * rng.random((n, 1)) ** (1 / d),
    "skewed": lambda rng, n, d: 0.3 * (rng.exponential(size=(n, d)) - 1),
    "lognormal": lambda rng, n, d: 0.25 * (rng.lognormal(0, 0.7, (n, d)) - 1),
    "heavy-tailed": lambda rng, n, d: 0.2 * rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3),
    "lumpy": lumpy,
    "long": long,
    "rounded": lambda rng, n, d: np.round(2 * rng.normal(size=(n, d))) / 4,
}


def crescent(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    angles, points = rng.uniform(0, np.pi, n), rng.uniform(-0.25, 0.25, (n, d))
    points[:, :2] += 1.1 * np.column_stack([np.cos(angles), np.sin(angles) - 0.5])
    return points


def cross(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    return rng.uniform(-1, 1, (n, d)) * np.where(rng.integers(2, size=(n, 1)) == np.arange(d), 1.4, 0.3)


def cored(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    """A dense core, off centre in a thin halo."""
    return np.where(rng.random((n, 1)) < 0.5, 0.2 + 0.12 * rng.normal(size=(n, d)), 0.5 * rng.normal(size=(n, d)))


def banana(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    along, points = 0.5 * rng.normal(size=n), 0.12 * rng.normal(size=(n, d))
    points[:, :2] += np.column_stack([along, 0.7 * along**2 - 0.3])
    return points


def comet(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    """A dense head, and a tail that widens as it fades."""
    behind = 0.3 * rng.gamma(1.5, size=(n, 1))
    return (behind - 0.6) * directions(rng, 1, d) + (0.05 + 0.2 * behind) * rng.normal(size=(n, d))


def cone(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    """Its density falls in a straight line to its edge."""
    return 1.5 * directions(rng, n, d) * rng.beta(d, 2, (n, 1))


BLOBS_WITH_ARMS: dict[str, Blob] = {
    "diamond": lambda rng, n, d: 1.5 * rng.dirichlet(np.ones(d + 1), n)[:, 1:] * rng.choice([-1, 1], (n, d)),
    "crescent": crescent,
    "cross": cross,
}
# These had no part in the design, and must have none: they are what judges it.
UNSEEN_BLOBS: dict[str, Blob] = {
    "Laplace": lambda rng, n, d: rng.laplace(0, 0.25, (n, d)),
    "wedge": lambda rng, n, d: 2 * rng.beta(1, 2, (n, d)) - 0.7,
    "counts": lambda rng, n, d: (rng.poisson(4, (n, d)) - 4) / 5,
    "cored": cored,
    "banana": banana,
    "comet": comet,
    "cone": cone,
}


def apart(blob: Blob, count: int, size: int, d: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `size` points (n, d) in `count` blobs whose sizes differ up to threefold, and which blob each is from."""
    centers, side = np.zeros((1, d)), 4.0
    while len(centers) < count:
        center, side = np.round(rng.uniform(0, side, d)), side * 1.01
        if np.linalg.norm(centers - center, axis=1).min() >= 4:
            centers = np.vstack([centers, center])
    weights = 3 ** rng.random(count)
    sizes = np.round(size * weights / weights.sum()).astype(int)
    points = np.vstack([center + blob(rng, n, d) for center, n in zip(centers, sizes, strict=True)])
    return points, np.repeat(np.arange(count), sizes)


Curves = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]


def rings(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """One ring inside another, with points at even angles."""
    return make_circles(n, noise=rng.uniform(0.02, 0.06), factor=rng.uniform(0.3, 0.55), random_state=_seed(rng))


def moons(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    return make_moons(n, noise=rng.uniform(0.02, 0.07), random_state=_seed(rng))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def arc(rng: np.random.Generator, n: int, turn: float = 1, d: int = 2) -> np.ndarray:
    """This share of a circle of radius 1, with points at random angles."""
    angles, points = rng.uniform(0, 2 * np.pi * turn, n), rng.normal(0, rng.uniform(0.02, 0.1), (n, d))
    points[:, :2] += np.column_stack([np.cos(angles), np.sin(angles)])
    return points


def _labelled(*groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.vstack(groups), np.repeat(np.arange(len(groups)), list(map(len, groups)))


def s_curve(rng: np.random.Generator, n: int) -> np.ndarray:
    return np.vstack([arc(rng, n // 2, 0.5) - [1, 0], [1, 0] - arc(rng, n // 2, 0.5)])


CURVES: dict[str, Curves] = {
    "rings": rings,
    "moons": moons,
    "one ring": lambda rng, n: _labelled(arc(rng, n)),
    "one arc": lambda rng, n: _labelled(arc(rng, n, 0.5)),
    "thick crescent": lambda rng, n: _labelled(crescent(rng, n, 2)),
    "ring and core": lambda rng, n: _labelled(arc(rng, 2 * n // 3), rng.normal(0, 0.1, (n // 3, 2))),
    "linked rings": lambda rng, n: _labelled(arc(rng, n // 2, d=3), arc(rng, n // 2, d=3)[:, [0, 2, 1]] + [1, 0, 0]),
    "horseshoes": lambda rng, n: _labelled(arc(rng, n // 2, 0.75), arc(rng, n // 2, 0.75) + np.array([3, 0])),
    "S": lambda rng, n: _labelled(s_curve(rng, n)),
}


def spiral(rng: np.random.Generator, n: int) -> np.ndarray:
    """One arm of one and a half turns, about evenly dense along its length."""
    angles = np.pi * np.sqrt(rng.uniform(1, 16, n))
    return rng.normal(angles * [np.cos(angles), np.sin(angles)], rng.uniform(0.15, 0.35)).T


def wave(rng: np.random.Generator, n: int) -> np.ndarray:
    along = rng.uniform(0, 10, n)
    return rng.normal([along, np.sin(along)], rng.uniform(0.05, 0.2)).T


def flat_ring(rng: np.random.Generator, n: int) -> np.ndarray:
    """Evenly filled between two circles."""
    return directions(rng, n, 2) * np.sqrt(rng.uniform(rng.uniform(0.3, 0.8), 1, (n, 1)))


# As for UNSEEN_BLOBS.
UNSEEN_CURVES: dict[str, Curves] = {
    "spiral": lambda rng, n: _labelled(spiral(rng, n)),
    "wave": lambda rng, n: _labelled(wave(rng, n)),
    "flat ring": lambda rng, n: _labelled(flat_ring(rng, n)),
    "oval": lambda rng, n: _labelled(arc(rng, n) @ [[1.4, 0.4], [0.4, 1]]),
}


def in_other_units(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each field of the points (n, d) times its own factor, from 0.001 to 1,000."""
    return points * 10 ** rng.uniform(-3, 3, points.shape[1])
