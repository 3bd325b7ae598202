"""A query's answer over any stretch of time, as matrices of bounded size."""

from collections.abc import Generator

from amiss.records.prometheus.matrix import Matrix
from amiss.usecases.prometheus.client import Prometheus, Sent, TooMuchAsked

_MOST_STEPS = 10_000  # Prometheus refuses more than 11,000 points a series.
_SAMPLES_A_PAGE = 400_000


def settled(prometheus: Prometheus, now: float, step: int) -> int:
    """The latest step whose samples have all arrived. Steps are multiples of `step`, as caching proxies want."""
    return int((now - prometheus.delay(now)) // step * step)


def matrices(
    prometheus: Prometheus, query: str, after: int, last: int, step: int, series: int | None = None
) -> Generator[Matrix, None, None]:
    """The steps that follow `after`, up to `last`. Prometheus works on the next matrix while the caller takes one.

    `series` is how many to expect, if that is known.
    """
    most_steps = _MOST_STEPS
    width = series or (_likely_series(prometheus, query, after, last, step) if last - after > 2 * step else 1)

    def send() -> Sent | None:
        steps = min(most_steps, max(_SAMPLES_A_PAGE // width, 1), (last - after) // step)
        return prometheus.send(query, after + step, steps, step) if steps > 0 else None

    sent = send()
    try:
        while sent:
            try:
                matrix = prometheus.receive(sent)
            except TooMuchAsked:
                if len(sent.times) == 1:
                    raise
                most_steps = max(len(sent.times) // 4, 1)
                sent = send()
                continue
            after, width = int(matrix.times[-1]), max(width, len(matrix.keys))
            sent = send()
            yield matrix
    finally:
        if sent:
            sent.connection.close()


def _likely_series(prometheus: Prometheus, query: str, after: int, last: int, step: int) -> int:
    """As many as the last step has. If it has none, as for a job that is not running, earlier ones are tried."""
    steps = (last - after) // step
    moments = dict.fromkeys(last - step * int(steps * share) for share in (0, 1 / 256, 1 / 16, 1 / 2))
    counts = (len(prometheus.receive(prometheus.send(query, moment, 1, step)).keys) for moment in moments)
    return next(filter(None, counts), 1)
