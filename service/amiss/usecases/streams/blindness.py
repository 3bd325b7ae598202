"""Which streams are blind: they get no usable records. Unreported, such a stream would look healthy."""

import time

from amiss.usecases.streams import managing
from amiss.usecases.streams.routing import Streams

_MOST_NAMED = 20
_MANY_STREAMS = 1000


class Blindness:
    """`/health` needs no key, so with many streams the answer is cached, for a second for each thousand."""

    def __init__(self, streams: Streams) -> None:
        self._streams, self._warnings, self._kept_until = streams, list[str](), 0.0

    def warnings(self) -> list[str]:
        if (started := time.monotonic()) >= self._kept_until:
            now = time.time()
            causes = {name: status.blindness(now) for name, status in managing.statuses(self._streams).items()}
            blind = [f"stream {name} is blind: {cause}" for name, cause in sorted(causes.items()) if cause]
            others = len(blind) - _MOST_NAMED
            self._warnings = blind[:_MOST_NAMED] + [f"{others:,} more streams are blind"] * (others > 0)
            if len(causes) > _MANY_STREAMS:
                self._kept_until = started + len(causes) / _MANY_STREAMS
        return self._warnings
