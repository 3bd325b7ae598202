"""What a stream tells the incidents of its scope."""

from enum import IntEnum

from msgspec import Struct

from amiss.usecases.replies import Document


class Change(IntEnum):
    OPENED = 0
    RAISED = 1
    LASTED = 2
    """The key is still anomalous, some time after its alert opened."""
    CLOSED = 3
    JUDGED = 4


class Update(Struct, array_like=True, gc=False):
    """One change to one alert."""

    change: Change
    time: float
    alert: str
    key: str
    kind: str
    incident: str | None
    """None until the alert has been given one."""
    rehearsed: bool = False
    """It comes from history. It teaches what is usual, and notifies nobody."""
    critical: bool = False
    surprise: float = 0.0
    field: Document | None = None
    """The most surprising, as an alert has it."""
    outage: str | None = None
    """How the key has died. One record of nothing is often a gap in collection, so only `LASTED` says this."""
    page: str = "auto"
    """The key's setting."""
    labels: dict[str, str] | None = None
    moment: float | None = None
    """In a stream without times: its place on a clock that counts a record of each key as a minute."""
    outcome: str | None = None
    """Why it closed, or its verdict."""


class Source(Struct, frozen=True):
    """The stream that some updates come from."""

    stream: str
    scope: str
    pages_per_week: float
    key_fields: tuple[str, ...] = ()
