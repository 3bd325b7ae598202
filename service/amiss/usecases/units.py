"""Numbers as a person reads them."""

from collections.abc import Sequence

_SCALES = {
    "seconds": {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86_400},
    "bytes": {name: 1024**power for power, name in enumerate(("B", "KiB", "MiB", "GiB", "TiB", "PiB"))},
}
_SECONDS_UP_TO = 120


def written(numbers: Sequence[float], unit: str | None = None) -> list[str]:
    """With as many digits as it takes to tell them apart.

    >>> written([39197.3, 12.34567, 1.234567e20]), written([1.0001, 1.0002], "°C")
    (['39,197', '12.35', '1.235e+20'], ['1.0001 °C', '1.0002 °C'])
    >>> written([1.25, 0.0801, 0, 7200], "seconds"), written([3 << 30], "bytes"), written([0.05, 0.002902], "ratio")
    (['1.25 s', '80.1 ms', '0 s', '2 h'], ['3 GiB'], ['5%', '0.29%'])
    """
    for digits in range(3 if unit else 4, 17):
        texts = [_written(number, unit, digits) for number in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts


def _written(number: float, unit: str | None, digits: int) -> str:
    if unit == "ratio":
        return f"{_rounded(100 * number, digits)}%"
    if unit in _SCALES:
        scales, size = _SCALES[unit], abs(number)
        size = min(size, 1) if unit == "seconds" and size < _SECONDS_UP_TO else size
        unit = next((name for name in reversed(scales) if scales[name] <= (size or 1)), next(iter(scales)))
        number /= scales[unit]
    return _rounded(number, digits) + (f" {unit}" if unit else "")


def _rounded(number: float, digits: int) -> str:
    return f"{number:,.0f}" if 10**digits <= abs(number) < 1e15 else f"{float(f'{number:.{digits}g}'):,.15g}"
