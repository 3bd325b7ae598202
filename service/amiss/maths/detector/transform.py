"""The scale on which a field is modelled: a logarithm if it is never negative, since changes are then relative."""

import math

from amiss.maths.detector.compiled import Struct, compiled

_FAR = 1e6


class Transform(Struct):
    """It takes a typical value to 0. With an offset it is ln((x + offset) / unit), and else (x - centre) / unit."""

    offset: float
    centre: float
    unit: float
    log_unit: float
    floor: float
    """0 if no value has been negative, or else minus infinity."""


@compiled
def forward(transform: Transform, value: float) -> float:
    if not transform.offset:
        return _straight(value / 2 - transform.centre / 2, transform.unit / 2)
    logarithm = math.log(max(value, 0.0) + transform.offset) - transform.log_unit
    return logarithm if value >= 0 else logarithm + _straight(value, transform.offset)


@compiled
def _straight(distance: float, unit: float) -> float:
    """Very far values grow only as a logarithm, so that their squares stay finite and in order."""
    if abs(distance) <= _FAR * unit:
        return distance / unit
    return math.copysign(_FAR * (1 + math.log(abs(distance)) - math.log(_FAR * unit)), distance)


@compiled
def inverse(transform: Transform, modelled: float) -> float:
    if math.isnan(modelled):
        return modelled
    if not transform.offset:
        return max(transform.centre + modelled * transform.unit, transform.floor)
    value = math.exp(min(modelled + transform.log_unit, 700.0)) - transform.offset
    if value < 0 and transform.floor < 0:
        return (modelled + transform.log_unit - math.log(transform.offset)) * transform.offset
    return max(value, 0.0)


@compiled
def log_slope(transform: Transform, value: float, modelled: float) -> float:
    """ln(dx/dy), which turns a density of the modelled value into one of the caller's."""
    if not transform.offset:
        return transform.log_unit
    return modelled + transform.log_unit if value >= 0 else math.log(transform.offset)
