"""How often a scope alerts, and with which labels. A coincidence means little where alerts are common."""

from collections.abc import Iterable

from msgspec import Struct

_HOUR = 3600
_HOURS_JUDGED, _FEWEST_HOURS, _HOURS_KEPT = 7 * 24, 24, 500
_NAMES_KEPT = 200
_ALERTS_REMEMBERED = 10_000


class Usual(Struct):
    hours: dict[int, int] = {}
    """By hour, how many alerts opened."""
    alerts: float = 0.0
    """Of how many alerts `streams` and `labels` are counts. Old ones fade."""
    streams: dict[str, float] = {}
    labels: dict[str, float] = {}

    def count(self, time: float, alerts: int) -> None:
        hour = int(time // _HOUR)
        self.hours[hour] = self.hours.get(hour, 0) + alerts
        if len(self.hours) > _HOURS_KEPT:
            del self.hours[next(iter(self.hours))]

    def count_names(self, stream: str, labels: Iterable[str]) -> None:
        self.alerts += 1
        for counts, names in ((self.streams, [stream]), (self.labels, labels)):
            for name in names:
                counts[name] = counts.get(name, 0) + 1
            if len(counts) > 2 * _NAMES_KEPT:
                for name in sorted(counts, key=lambda name: (counts[name], name))[:-_NAMES_KEPT]:
                    del counts[name]
        if self.alerts > _ALERTS_REMEMBERED:
            self.alerts /= 2
            self.streams = {name: count / 2 for name, count in self.streams.items()}
            self.labels = {name: count / 2 for name, count in self.labels.items()}

    def rate(self, time: float) -> float:
        """Alerts a second, in the week before this hour. The worst tenth of the hours is clipped: those are outages.

        >>> Usual(dict.fromkeys(range(24), 36) | {5: 50_000}).rate(24 * 3600)
        0.01
        """
        now = int(time // _HOUR)
        known = max(min(now - min(self.hours, default=now), _HOURS_JUDGED), _FEWEST_HOURS)
        counts = sorted(self.hours.get(hour, 0) for hour in range(now - known, now))
        most = max(counts[known * 9 // 10], 1)
        return sum(min(count, most) for count in counts) / (known * _HOUR)

    def share_with(self, label: str) -> float:
        return (self.labels.get(label, 0) + 1) / (self.alerts + 1)

    def share_as_quiet_as(self, streams: Iterable[str]) -> float:
        """Of the alerts, those from streams that are about as quiet as the noisiest of these, or quieter."""
        most = 2 * max(self.streams.get(name, 0) for name in streams) + 2
        return 1 - sum(count for count in self.streams.values() if count > most) / (self.alerts + 1)
