"""Loads the compiled loops of scoring and training, so that no request waits for them."""

import numpy as np

from amiss.maths.densities.components import Components
from amiss.maths.densities.gamma import Gamma
from amiss.maths.densities.moments import weigh
from amiss.maths.model import Model
from amiss.maths.model.drift import Monitor
from amiss.maths.model.segments import Segments


def compile_loops() -> None:
    many = {"weights": [1 / 32] * 32, "means": [[0, 0]] * 32, "covariances": [[[1, 0], [0, 1]]] * 32}
    calibration = {"scores": [0, 9], "p_values": [1, 0.001], "records": 1, "least_variance": [1e-9, 1e-9]}
    document = {"family": "mixture", "fields": ["x", "y"], "parameters": many, "calibration": calibration}
    model = Model.from_document(document | {"threshold": 9, "false_alarm_rate": 0.001})
    values, members = np.zeros((2, 2)), np.arange(2)
    Segments(["kind"], ["a"], [model, model]).judge(values, members)
    weigh(np.eye(4), Components(np.ones(1), np.zeros((1, 4)), np.eye(4)[None]))
    Gamma(*np.ones((4, 2)) / 2).expect(values + 1, 0.01)
    Monitor(Segments([], [], [model])).sketch(values, 0 * members, model.judge(values).p_values, members)
