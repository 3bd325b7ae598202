"""Requests that arrive while their stream is being written wait in line, and are then served together.

A commit costs far more than a small batch does, so the busier a stream is, the less each request costs.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Generic, TypeVar

from amiss.errors import Conflict, TooLarge, Unusable

Request = TypeVar("Request")
Result = TypeVar("Result")


@dataclass(eq=False)
class _Place(Generic[Request, Result]):
    request: Request
    outcome: Result | BaseException | None = None
    called: threading.Event = field(default_factory=threading.Event)
    """Set once it has its outcome, or is first in line."""


class Lines(Generic[Request, Result]):
    """One worker's lines, by name.

    `how_many` says how many of a line's first requests may go together. `serve` gives a result for each of those.
    """

    def __init__(
        self, how_many: Callable[[Sequence[Request]], int], serve: Callable[[str, Sequence[Request]], list[Result]]
    ) -> None:
        self._how_many, self._serve = how_many, serve
        self._lines: dict[str, list[_Place[Request, Result]]] = {}

    def join(self, name: str, request: Request) -> Result:
        line, place = self._lines.setdefault(name, []), _Place[Request, Result](request)
        line.append(place)
        try:
            if line[0] is not place:
                place.called.wait()
            if place.outcome is None:
                self._lead(name, line)
        finally:
            if place.outcome is None:  # It was interrupted, and must not hold up those behind it.
                self._leave(name, line, [place])
        if isinstance(place.outcome, BaseException):
            raise place.outcome
        assert place.outcome is not None
        return place.outcome

    def _lead(self, name: str, line: list[_Place[Request, Result]]) -> None:
        together = line[: self._how_many([place.request for place in line])]
        self._settle(name, together)
        self._leave(name, line, together)

    def _leave(self, name: str, line: list[_Place[Request, Result]], leaving: list[_Place[Request, Result]]) -> None:
        line[:] = filterfalse(set(leaving).__contains__, line)
        for place in leaving + line[:1]:
            place.called.set()
        if not line:
            self._lines.pop(name, None)

    def _settle(self, name: str, places: list[_Place[Request, Result]]) -> None:
        try:
            for place, result in zip(places, self._serve(name, [place.request for place in places]), strict=True):
                place.outcome = result
        except BaseException as error:
            # These refusals change nothing, and may be one request's alone. After others, serving again could repeat.
            one_by_one = len(places) > 1 and isinstance(error, Conflict | TooLarge | Unusable)
            for place in places:
                if one_by_one:
                    self._settle(name, [place])
                else:
                    place.outcome = error
