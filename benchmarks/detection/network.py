"""Fits the classifier's monotone network to bags of examples, by Adam."""

from typing import NamedTuple

import numpy as np

from amiss.maths.detector.classifier import FIRST_UNITS, SECOND_UNITS
from amiss.maths.detector.features import FALLING, FEATURES, RISING

_SIGNS = np.array([(name in RISING) - (name in FALLING) for name in FEATURES], np.float32)[:, None]
_PARTS = ("first", "first_bias", "second", "second_bias", "output", "bias")
_BATCH = 512


class Recipe(NamedTuple):
    epochs: int = 30
    learning_rate: float = 0.01
    decay: float = 0.05
    dropout: float = 0.02
    """Of the features, so that no one of them is relied on."""
    left_out: tuple[str, ...] = ()
    networks: int = 4


class Bags(NamedTuple):
    features: np.ndarray  # (m, features)
    starts: np.ndarray  # (b,) each bag's first row, as are the rest
    is_incident: np.ndarray
    weights: np.ndarray
    noise: np.ndarray
    """The chance that a bag's label says nothing of its features. Such a bag cannot pull the fit far."""


def log_odds(classifier: np.ndarray, features: np.ndarray) -> np.ndarray:
    return np.mean([_forward([network[part] for part in _PARTS], features)[-1] for network in classifier], axis=0)


def _activated(units: np.ndarray) -> np.ndarray:
    half = units.shape[1] // 2
    np.maximum(units[:, :half], 0, out=units[:, :half])
    np.minimum(units[:, half:], 0, out=units[:, half:])
    return units


def _forward(weights: list[np.ndarray], features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first = _activated(features @ weights[0] + weights[1])
    second = _activated(first @ weights[2] + weights[3])
    return first, second, second @ weights[4] + weights[5]


def _gradients(weights: list[np.ndarray], features: np.ndarray, bags: Bags, batch: np.ndarray) -> list[np.ndarray]:
    first, second, odds = _forward(weights, features)
    signs, noise = np.where(bags.is_incident[batch], np.float32(1), np.float32(-1)), bags.noise[batch]
    right = 1 / (1 + np.exp(-(signs * odds).clip(-30, 30)))
    pull = -signs * (1 - right) * (1 - noise) * right / (noise + (1 - noise) * right) * bags.weights[batch] / _BATCH
    on_second = pull[:, None] * weights[4] * (second != 0)
    on_first = on_second @ weights[2].T * (first != 0)
    return [
        features.T @ on_first,
        on_first.sum(0),
        first.T @ on_second,
        on_second.sum(0),
        pull @ second,
        pull.sum(keepdims=True),
    ]


def fit_networks(bags: Bags, recipe: Recipe) -> dict:
    """Returns the classifier's document."""
    return {"networks": [_fit_network(bags, recipe, np.random.default_rng(seed)) for seed in range(recipe.networks)]}


def _fit_network(bags: Bags, recipe: Recipe, random: np.random.Generator) -> dict:
    features = bags.features.astype(np.float32)
    is_used = np.array([not any(word in name for word in recipe.left_out) for name in FEATURES])
    centre, per_scale = (
        features[::7].mean(axis=0),
        (is_used / np.maximum(features[::7].std(axis=0), 0.3)).astype(np.float32),
    )
    features -= centre
    features *= per_scale
    sparse = random.exponential(0.12, (len(FEATURES), FIRST_UNITS)) * (
        random.random((len(FEATURES), FIRST_UNITS)) < 0.15
    )
    weights = [
        np.where(_SIGNS, _SIGNS * sparse, random.normal(0, 0.1, sparse.shape)),
        random.normal(-1, 1, FIRST_UNITS),
        random.exponential(0.12, (FIRST_UNITS, SECOND_UNITS)) * (random.random((FIRST_UNITS, SECOND_UNITS)) < 0.25),
        random.normal(0, 0.5, SECOND_UNITS),
        np.full(SECOND_UNITS, 0.08),
        np.array([-2.0]),
    ]
    weights = [part.astype(np.float32) for part in weights]
    means, squares, steps = [0 * part for part in weights], [0 * part for part in weights], 0
    bags = bags._replace(
        weights=(bags.weights / bags.weights.mean()).astype(np.float32), noise=bags.noise.astype(np.float32)
    )
    sizes = np.diff(bags.starts, append=len(features))
    for epoch in range(recipe.epochs):
        odds = np.concatenate(
            [_forward(weights, features[start : start + 8192])[-1] for start in range(0, len(features), 8192)]
        )
        # A little noise lets the runners-up be picked too, so that the fit does not chase one record of each bag.
        odds += random.gumbel(0, 0.3, len(odds)).astype(np.float32)
        highest = np.maximum.reduceat(odds, bags.starts)
        tops = np.flatnonzero(odds == np.repeat(highest, sizes))
        picked = tops[np.searchsorted(tops, bags.starts)]
        # Quiet bags that are far from alerting teach nothing, so only a few are kept, to stand for the rest.
        is_easy = ~bags.is_incident & (highest < -7)
        chosen = np.flatnonzero(~is_easy | (random.random(len(is_easy)) < 0.2))
        weighted = bags._replace(weights=bags.weights * np.where(is_easy, np.float32(5), np.float32(1)))
        rate = recipe.learning_rate * min((epoch + 1) / 2, 1.0, 1.7 * (1 - epoch / recipe.epochs))
        for _ in range(2):
            for batch in np.array_split(random.permutation(chosen), max(len(chosen) // _BATCH, 1)):
                inputs, steps = features[picked[batch]], steps + 1
                inputs *= (random.random(inputs.shape, np.float32) >= recipe.dropout) / np.float32(1 - recipe.dropout)
                for part, mean, square, gradient in zip(
                    weights, means, squares, _gradients(weights, inputs, weighted, batch), strict=True
                ):
                    mean += 0.1 * (gradient - mean)
                    square += max(0.005, 1 / steps) * (gradient**2 - square)
                    part -= rate * (mean / (np.sqrt(square) + 1e-7) + recipe.decay * (part.ndim == 2) * part)
                weights[0][weights[0] * _SIGNS < 0] = 0
                np.maximum(weights[2], 0, out=weights[2])
                np.maximum(weights[4], 0, out=weights[4])
    weights[0] *= per_scale[:, None]
    weights[1] -= centre @ weights[0]
    first, *rest = (part.astype(float).round(4).tolist() for part in weights)
    named = {name: row for name, row, used in zip(FEATURES, first, is_used, strict=True) if used}
    return {"features": named} | dict(zip(_PARTS[1:], rest, strict=True))
