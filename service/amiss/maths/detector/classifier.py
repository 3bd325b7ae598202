"""The fitted function from features to the log odds of an incident: small networks that are monotone in them.

Half of each layer's units are convex and half concave, and all later weights are positive. So the sign of a feature's
first weights is the sign of its effect. Unlike trees, they go on rising past the data that they were fitted to.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from amiss.maths.detector.compiled import Float32, Struct, compiled
from amiss.maths.detector.features import FEATURES

FILE = Path(__file__).with_name("classifier.json")
FIRST_UNITS, SECOND_UNITS = 48, 16


class Network(Struct):
    first: Annotated[np.ndarray, "<f4", (len(FEATURES), FIRST_UNITS)]
    first_bias: Annotated[np.ndarray, "<f4", FIRST_UNITS]
    second: Annotated[np.ndarray, "<f4", (FIRST_UNITS, SECOND_UNITS)]
    second_bias: Annotated[np.ndarray, "<f4", SECOND_UNITS]
    output: Annotated[np.ndarray, "<f4", SECOND_UNITS]
    bias: Float32


def from_document(document: Mapping[str, Any]) -> np.ndarray:
    """An array of networks. Features are matched by name, and one that the document lacks has no effect."""
    networks = np.zeros(len(document["networks"]), Network.dtype)
    for number, network in enumerate(document["networks"]):
        for name, weights in network["features"].items():
            networks["first"][number, FEATURES.index(name)] = weights
        for part in ("first_bias", "second", "second_bias", "output", "bias"):
            networks[part][number : number + 1] = network[part]
    return networks


@cache
def shipped() -> np.ndarray:
    return from_document(json.loads(FILE.read_text()))


@compiled
def log_odds(networks: Sequence[Network], features: np.ndarray, units: np.ndarray) -> float:
    """The networks' mean, which depends less on the luck of one fit. `units` is room for both layers."""
    first, second, total = units[:FIRST_UNITS], units[FIRST_UNITS:], 0.0
    for number in range(len(networks)):
        network = networks[number]
        _layer(features, network.first, network.first_bias, first)
        _layer(first, network.second, network.second_bias, second)
        total += network.bias
        for unit in range(SECOND_UNITS):
            total += network.output[unit] * second[unit]
    return total / len(networks)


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
