"""Which scrape targets are down. A pod that has crashed is still a target, and one that has ended is not."""

from collections import defaultdict

import numpy as np

from amiss.records.prometheus.series import labels_of
from amiss.usecases.prometheus.client import Prometheus
from amiss.usecases.prometheus.paging import matrices

_POD_LABELS = ("pod", "pod_name", "kubernetes_pod_name", "k8s_pod_name")
_DOWN = f"count by (instance, {', '.join(_POD_LABELS)}) (up == 0)"


class DownTargets:
    def __init__(self, prometheus: Prometheus, times: np.ndarray, step: int) -> None:
        """It knows of these `times` alone."""
        self._down: defaultdict[int, set[tuple[str, str]]] = defaultdict(set)
        for matrix in matrices(prometheus, _DOWN, int(times[0]) - step, int(times[-1]), step):
            targets = list(map(_names, matrix.keys))
            for row, column in np.argwhere(matrix.present & np.isin(matrix.times, times)[:, None]).tolist():
                self._down[int(matrix.times[row])].update(targets[column])

    def among(self, keys: list[str], time: int) -> set[str]:
        """A pod's series go by the pod alone, since their `instance` may be its node's."""
        down = self._down.get(time)
        return {key for key in keys if down.intersection(_names(key)[:1])} if down else set()


def _names(key: str) -> list[tuple[str, str]]:
    labels = labels_of(key)
    pods = [("pod", labels[name]) for name in _POD_LABELS if name in labels]
    return [*pods, *([("instance", labels["instance"])] if "instance" in labels else [])]
