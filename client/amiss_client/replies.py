"""The types of replies. They are plain dicts, as the service sent them; `openapi.yaml` describes every key."""

from typing import Any, Literal, NotRequired, TypedDict

Document = dict[str, Any]
Verdict = Literal["noise", "real", "normal"]


class RecordError(TypedDict):
    index: int
    field: str | None
    message: str


class BlamedField(TypedDict):
    name: str
    value: float | None
    expected: float | None
    low: float | None
    high: float | None
    share: float


class Explanation(TypedDict):
    index: int
    fields: list[BlamedField]


class _Judged(TypedDict):
    scores: list[float | None]
    flags: list[bool | None]
    p_values: list[float | None]
    partial: list[int]
    errors: list[RecordError]
    error_count: int


class Scores(_Judged):
    model: str
    version: int
    threshold: float
    pooled: NotRequired[list[int]]
    thresholds: NotRequired[list[float | None]]
    explanations: NotRequired[list[Explanation]]
    responsibilities: NotRequired[list[list[float] | None]]
    components: NotRequired[list[int | None]]


class Score(TypedDict):
    """Of one record. `fields` is empty unless it is flagged and `explain` was asked."""

    score: float
    flag: bool
    p_value: float
    fields: list[BlamedField]
    pooled: bool
    version: int


class Model(TypedDict):
    name: str
    version: int
    created: str
    family: str
    fields: list[str]
    threshold: float
    false_alarm_rate: float
    parameters: Document
    calibration: Document
    ignored_fields: list[str]
    warnings: list[str]
    training: NotRequired[Document]
    selection: NotRequired[Document]
    by: NotRequired[list[str]]
    segments: NotRequired[list[Document]]


class FieldShift(TypedDict):
    name: str
    shift: float
    drifting: bool


class Drift(TypedDict):
    version: int
    state: Literal["unknown", "steady", "drifting"]
    records: int
    flag_rate: float | None
    false_alarm_rate: float
    fields: list[FieldShift]
    segments: list[Document]


class Alert(TypedDict):
    id: str
    state: Literal["open", "closed"]
    kind: str
    key: str
    labels: dict[str, str]
    severity: Literal["warning", "critical"]
    incident: str
    surprise: float
    time: str
    opened_at: str
    score: float | None
    p_value: float | None
    fields: list[BlamedField]
    current: list[BlamedField] | None
    verdict: Verdict | None
    reason: str | None
    supersedes: str | None
    superseded_by: str | None
    ended_time: str | None
    closed_time: str | None
    closed_at: str | None
    index: NotRequired[int]


class Fed(_Judged):
    warming_up: int
    late: list[int]
    ignored_fields: list[str]
    warnings: list[str]
    alerts: list[Alert]


class Cluster(TypedDict):
    center: list[float]
    size: int
    min: list[float]
    max: list[float]
    radius: float


class Clustering(TypedDict):
    algorithm: str
    fields: list[str]
    ignored_fields: list[str]
    converged: bool
    iterations: int
    clusters: list[Cluster]
    warnings: list[str]
    labels: list[int | None]
