"""The fitted function from features to the log odds of an incident: a small network that is monotone in them.

Half of each layer's units are convex and half concave, and all later weights are positive. So the sign of a feature's
first weights is the sign of its effect. Unlike trees, it goes on rising past the data that it was fitted to.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from amiss.maths.detector.compiled import Float32, Struct, compiled
from amiss.maths.detector.features import FEATURES

FILE = Path(__file__).with_name("classifier.json")
FIRST_UNITS, SECOND_UNITS = 64, 32


class Classifier(Struct):
    first: Annotated[np.ndarray, "<f4", (len(FEATURES), FIRST_UNITS)]
    first_bias: Annotated[np.ndarray, "<f4", FIRST_UNITS]
    second: Annotated[np.ndarray, "<f4", (FIRST_UNITS, SECOND_UNITS)]
    second_bias: Annotated[np.ndarray, "<f4", SECOND_UNITS]
    output: Annotated[np.ndarray, "<f4", SECOND_UNITS]
    bias: Float32


def from_document(document: Mapping[str, Any]) -> np.ndarray:
    """As an array of one. Features are matched by name, and one that the document lacks has no effect."""
    classifier = np.zeros(1, Classifier.dtype)
    for name, weights in document["features"].items():
        classifier["first"][0, FEATURES.index(name)] = weights
    for part in ("first_bias", "second", "second_bias", "output", "bias"):
        classifier[part] = document[part]
    return classifier


@cache
def shipped() -> np.ndarray:
    return from_document(json.loads(FILE.read_text()))


@compiled
def log_odds(classifier: Classifier, features: np.ndarray, units: np.ndarray) -> float:
    """`units` is room for both layers, in single precision."""
    first, second = units[:FIRST_UNITS], units[FIRST_UNITS:]
    _layer(features, classifier.first, classifier.first_bias, first)
    _layer(first, classifier.second, classifier.second_bias, second)
    total = np.float64(classifier.bias)
    for unit in range(SECOND_UNITS):
        total += classifier.output[unit] * second[unit]
    return total


@compiled
def _layer(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray, outputs: np.ndarray) -> None:
    units = weights.shape[1]
    for unit in range(units):
        outputs[unit] = bias[unit]
    for source in range(weights.shape[0]):
        size = inputs[source]
        if size:
            for unit in range(units):
                outputs[unit] += size * weights[source, unit]
    for unit in range(units):
        outputs[unit] = max(outputs[unit], 0) if unit < units // 2 else min(outputs[unit], 0)
