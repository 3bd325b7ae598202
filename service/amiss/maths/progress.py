"""How long work tells the share of it that is done, from 0 to 1."""

from collections.abc import Callable

Progress = Callable[[float], None]


def unwatched(_done: float) -> None:
    """Progress that nobody follows."""


def between(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a stage, as that part of the whole."""
    return lambda done: progress(end if done == 1 else start + (end - start) * done)
