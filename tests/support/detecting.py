"""Runs made series through the detector alone."""

from dataclasses import replace

import numpy as np

from amiss.maths.detector import LIVE, Closed, Opened, Policy, Settings, States, advance

MONDAY, HOUR, DAY = 1_772_409_600, 3600, 86_400


class Key:
    """One key, whose records come `step` seconds apart unless they are given times."""

    def __init__(self, d=1, step=60, policy=None, **settings):
        chosen = {
            name: np.full(d, value) if name not in ("sensitivity", "alert_after") else value
            for name, value in (policy or {}).items()
        }
        self.settings = replace(Settings.default(d, True), policies=[replace(Policy.default(d), **chosen)], **settings)
        self.states, self.step, self.next_time = States.fresh(1, d), step, MONDAY

    def post(self, values, times=None, mode=LIVE, **more):
        values = np.asarray(values, float).reshape(len(values), -1)
        if times is None:
            times = self.next_time + self.step * np.arange(len(values))
            self.next_time = times[-1] + self.step
        rows = np.zeros(len(values), int)
        return advance(self.states, self.settings, rows, np.asarray(times, float), values, mode, **more)


def traffic(times, seed=0, days_off=(5, 6)):
    by_day = np.sin(np.pi * ((times % DAY / HOUR - 6) / 14).clip(0, 1))
    is_off = np.isin((times - MONDAY) // DAY % 7, days_off)
    return np.random.default_rng(seed).poisson(300 + 4000 * by_day * np.where(is_off, 0.4, 1)).astype(float)


def noise(n, d=1, seed=0, level=100.0, spread=2.0):
    return np.random.default_rng(seed).normal(level, spread, (n, d))


def opened(results):
    return [event for event in results.events if isinstance(event, Opened) and not event.rehearsed]


def openings(results):
    return [alert.index for alert in opened(results)]


def closed(results):
    return [event for event in results.events if isinstance(event, Closed) and not event.rehearsed]
