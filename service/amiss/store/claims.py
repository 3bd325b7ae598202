"""Short, self-expiring locks in Redis. They only keep order; writes are made safe by what they check."""

import secrets
from contextlib import suppress

from amiss.errors import Unavailable
from amiss.store.connection import Connection


class Claim:
    """Leaving a `with` block releases it, if it was taken. Otherwise it lapses after `seconds`."""

    def __init__(self, redis: Connection, key: str, seconds: float) -> None:
        self._redis, self._key, self._seconds = redis, key, seconds
        self.token, self._taken = secrets.token_hex(8), False

    def take(self) -> bool:
        """Or renew. False if someone else has it."""
        self._taken = bool(self._redis.script("hold", [self._key], [self.token, int(self._seconds * 1000)]))
        return self._taken

    def seize(self) -> bool:
        """From whoever has it, who finds out when it next renews."""
        self._redis.call("DEL", self._key)
        return self.take()

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._taken:
            with suppress(Unavailable):
                self._redis.script("release", [self._key], [self.token])


def lease(redis: Connection, task: str, seconds: float) -> bool:
    """True for the one caller, over all replicas, who is to do `task` in the next `seconds`."""
    return Claim(redis, f"amiss:lease:{task}", seconds).take()
