"""Made hosts, for the console's tests."""

from urllib.parse import urlencode

import numpy as np

from tests.support.backtests import START


class Hosts:
    """A stream that has learned from a record a minute. Every field is about 50, unless a host is told otherwise."""

    def __init__(self, api, name, hosts, fields=("cpu",), **settings):
        self.api, self.name, self.path = api, name, f"/v1/streams/{name}"
        self.hosts, self._fields, self._time, self._random = hosts, fields, START, np.random.default_rng(0)
        api.put(self.path, {"key_field": "host", "time_field": "time", "scope": name, **settings})
        self.feed(300)

    def feed(self, minutes, troubles=None):
        """Gives the alerts that opened or closed."""
        records = []
        for _ in range(minutes):
            self._time += 60
            for host in self.hosts:
                values = dict(zip(self._fields, self._random.normal(50, 1, len(self._fields)).tolist(), strict=True))
                records.append({"host": host, "time": self._time} | values | (troubles or {}).get(host, {}))
        return self.api.post(f"{self.path}/records", records)["alerts"]

    def skip(self, minutes):
        self._time += 60 * minutes

    def address(self, **query):
        return f"{self.api.url}/#/streams/{self.name}?{urlencode(query)}"

    def get(self, path="", **query):
        return self.api.get(self.path + path, **query)
