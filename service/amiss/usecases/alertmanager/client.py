"""One Alertmanager."""

import hashlib
from urllib.parse import urlsplit

from amiss.usecases.posting import Count, Receiver


class Alertmanager(Receiver):
    def __init__(self, url: str, count: Count) -> None:
        parts = urlsplit(url)
        address = parts.netloc.rpartition("@")[2] + parts.path
        super().__init__(f"{url}/api/v2/alerts", address, "Alerts are not reaching the Alertmanager", count)
        self.id = hashlib.sha256(address.encode()).hexdigest()[:12]
