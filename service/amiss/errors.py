"""The kinds of refusal. Each message names the cause and the way out; `web/problems.py` picks the status codes."""


class Refusal(Exception):
    """Something that Amiss will not or cannot do, said in words that a caller can act on."""


class Unreadable(Refusal):
    """The bytes are not what their media type says."""


class Unusable(Refusal):
    """The request is readable, but its values or options make no sense."""


class Unsupported(Refusal):
    """A media type or an encoding that Amiss does not read."""


class TooLarge(Refusal):
    """The input is past a size limit."""


class Unauthenticated(Refusal):
    """No key, or one that the service does not know."""


class Forbidden(Refusal):
    """The caller is known, or is a foreign page, and may not do this."""


class NotFound(Refusal):
    """No such model, version, stream, key or job."""


class Conflict(Refusal):
    """The request contradicts what is stored."""


class Stale(Refusal):
    """What the request would change is no longer as the caller last saw it."""


class Busy(Refusal):
    """Too much is waiting already; the same request may work later."""


class Unavailable(Refusal):
    """Redis cannot serve the request now."""


class NoRoom(Unavailable):
    """No worker has the memory to load the stream."""
