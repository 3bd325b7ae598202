"""A stream's settings, and what its first records settled."""

import hashlib
import math
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from zoneinfo import ZoneInfo

import orjson

from amiss.errors import Conflict, Unusable
from amiss.records.cells import quote
from amiss.records.choice import listed
from amiss.records.prometheus.series import FIELD
from amiss.records.times import iso_seconds, unix_seconds
from amiss.settings import Limits
from amiss.usecases.engine import packing
from amiss.usecases.replies import Document

_FIXED_BY_RECORDS = ("key_field", "time_field", "model", "exclude", "counters")
_BY_FIELD = ("direction", "min_change", "unit", "ceiling", "floor")
_SHORTEST_PERIOD_DAYS = {"daily": 1, "weekly": 7, "monthly": 28, "yearly": 365}
_PROMQL_TOKEN = re.compile(r""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|`[^`]*+`?|#.*|[\w.]+|\S""")

Page = Literal["auto", "always", "never"]


class _Derived:
    """What each batch asks of the settings, worked out once. Slots keep it out of `vars`, which is stored."""

    __slots__ = ("fields_named", "label_fields")

    label_fields: list[str]
    """The fields that say whose and when a record is. They are never learned."""
    fields_named: dict[str, str]
    """Each field that a setting singles out, and that setting."""


@dataclass(frozen=True)
class StreamSettings(_Derived):
    key_field: str | list[str] | None = None
    time_field: str | None = None
    fields: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)
    model: str | None = None
    false_alarm_rate: float = 0.001
    warm_up: int = 200
    season: float | Literal["auto", "none"] = "auto"
    learn: bool = True
    direction: str | dict[str, str] = "both"
    min_change: float | str | dict[str, float | str] = 0
    alert_after: int = 1
    silent_after: float | None = None
    expire_after: float = 30 * 86_400
    timezone: str = "UTC"
    adapt_after: float = 86_400
    sensitivity: Literal["low", "medium", "high"] = "medium"
    labels: dict[str, str] = field(default_factory=dict)
    rules: list[Document] = field(default_factory=list)
    quiet: list[Document] = field(default_factory=list)
    peers: list[str] = field(default_factory=list)
    query: str | None = None
    step: float = 60
    backfill: float = 14 * 86_400
    scope: str = "default"
    pages_per_week: float = 7
    page: Page = "auto"
    unit: str | dict[str, str] | None = None
    annotations: dict[str, str] = field(default_factory=dict)
    ceiling: float | dict[str, float] | None = None
    floor: float | dict[str, float] | None = None
    warn_ahead: float = 3 * 86_400
    outliers: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "label_fields", [*self.key_fields, *filter(None, [self.time_field])])
        object.__setattr__(self, "fields_named", self._fields_named())

    @property
    def key_fields(self) -> list[str]:
        return [self.key_field] if isinstance(self.key_field, str) else self.key_field or []

    def chosen(self) -> Document:
        """Those that differ from their defaults."""
        defaults = vars(StreamSettings())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def asks_the_same(self, other: "StreamSettings") -> bool:
        """Whether the two queries differ at most in their spacing and comments."""
        mine, theirs = (
            [token for token in _PROMQL_TOKEN.findall(query or "") if not token.startswith("#")]
            for query in (self.query, other.query)
        )
        return mine == theirs

    def quiet_edge(self, number: int, edge: Literal["start", "end"]) -> float:
        """In Unix seconds. A time without an offset is by the stream's clocks."""
        moment = self.quiet[number][edge]
        if not isinstance(moment, str):
            return float(unix_seconds(moment))
        if math.isnan(seconds := iso_seconds(moment, ZoneInfo(self.timezone))):
            wanted = "a time, as 2027-01-31T22:00:00Z or Unix seconds"
            raise Unusable(f"quiet[{number}].{edge} must be {wanted}, not {quote(moment)}")
        return seconds

    def by_field(self, name: str, rule: Document, fields: Sequence[str], default: Any) -> list[Any]:
        """A setting's value for each field under a rule. A field that the rule does not name keeps the stream's."""
        values = [default] * len(fields)
        for given in (getattr(self, name), rule.get(name)):
            if given is not None:
                values = list(map(given.get, fields, values)) if isinstance(given, dict) else [given] * len(fields)
        return values

    def _fields_named(self) -> dict[str, str]:
        by_field = {name: getattr(self, name) for name in ("counters", *_BY_FIELD)}
        for number, rule in enumerate(self.rules):
            by_field |= {f"rules[{number}].{part}": rule.get(part, "") for part in _BY_FIELD}
        return {
            name: setting for setting, names in by_field.items() if isinstance(names, list | dict) for name in names
        }


@dataclass(frozen=True)
class Definition:
    settings: StreamSettings = field(default_factory=StreamSettings)
    fields: list[str] | None = None
    """Those that are learned, once they are known: from the settings, the model or the first batch."""
    passed_over: list[str] = field(default_factory=list)
    """What the first batch had and left out on purpose: numeric fields such as clocks, or any column without a name."""
    timed: bool = False
    started: bool = False
    """Whether it has records."""
    identity: str = field(default_factory=lambda: secrets.token_hex(8))
    """Tells this stream from a deleted one of the same name."""
    state_format: int = packing.FORMAT

    @property
    def holds_series(self) -> bool:
        """Whether it is fed by Prometheus or OTLP, which alone bring times without a `time_field`."""
        return self.timed and not self.settings.time_field

    @property
    def rates(self) -> str:
        """What a counter's rate is per."""
        return "second" if self.timed else "record"

    @property
    def etag(self) -> str:
        """It changes with the settings, and not with what records settle."""
        chosen = orjson.dumps([self.identity, self.settings.chosen()], option=orjson.OPT_SORT_KEYS)
        return hashlib.sha256(chosen).hexdigest()[:24]

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> "Definition":
        packing.require_format(document["state_format"])
        return cls(**{**document, "settings": StreamSettings(**document["settings"])})

    def to_document(self) -> dict[str, Any]:
        return vars(self) | {"settings": vars(self.settings)}

    def changed(self, changes: Mapping[str, Any], model_fields: Sequence[str] | None = None) -> "Definition":
        """With some settings changed; None puts one back to its default. Names that are no settings are passed over."""
        defaults = vars(StreamSettings())
        given = {name: defaults[name] if changes[name] is None else changes[name] for name in defaults.keys() & changes}
        settings = replace(self.settings, **given)
        if not self.started:
            fields = _declared_fields(settings, model_fields)
            return replace(self, settings=settings, fields=fields, timed=bool(settings.time_field))._checked()
        fields = self._fields_under(settings)
        if fields == self.fields:  # A reply that is put back names the fields, but chooses nothing.
            settings = replace(settings, fields=settings.fields and self.settings.fields and settings.fields)
        for name in _FIXED_BY_RECORDS:
            if self._changes_meaning(settings, name, fields):
                raise Conflict(
                    f"{name} cannot change, because the stream has learned from records with "
                    f"{name} = {getattr(self.settings, name)!r}; delete the stream, or use another name"
                )
        passed_over = [name for name in dict.fromkeys([*self.passed_over, *(self.fields or [])]) if name not in fields]
        return replace(self, settings=settings, fields=fields, passed_over=passed_over)._checked()

    def begun(self, fields: list[str], timed: bool, passed_over: Sequence[str] = ()) -> "Definition":
        return replace(self, fields=fields, passed_over=list(passed_over), timed=timed, started=True)

    def check_limits(self, limits: Limits) -> None:
        for name, limit in {"fields": "fields", "rules": "rules", "quiet": "quiet_times"}.items():
            if len(getattr(self.settings, name) or ()) > getattr(limits, limit):
                raise Unusable(f"{name}: more than {limits.named(limit)}")

    def against_series(self) -> str | None:
        """The first setting that a stream of series cannot have."""
        settings = self.settings
        unfit = [name for name in ("key_field", "time_field", "model") if getattr(settings, name)]
        unfit += ["fields"] * (self.fields not in (None, [FIELD])) + ["exclude"] * (FIELD in settings.exclude)
        unfit += [setting for name, setting in settings.fields_named.items() if name != FIELD]
        return unfit[0] if unfit else None

    def warnings(self) -> list[str]:
        warnings = []
        if not isinstance(self.settings.season, str) and self.started and not self.timed:
            warnings.append("season has no effect, because the records have no times; set time_field on a new stream")
        if self.settings.peers and self.started and not (self.holds_series or self.settings.key_fields):
            warnings.append("peers has no effect, because the stream has only one key; set key_field on a new stream")
        return warnings

    def _fields_under(self, settings: StreamSettings) -> list[str]:
        """Of a stream that has records. Arrays are read in this order, so a list of the same fields leaves it alone."""
        held = self.fields or []
        if settings.fields is None:
            return held
        wanted = _declared_fields(settings, None) or []
        if set(wanted) == set(held):
            return held
        if self.holds_series or self.settings.model:
            why = "each series has just that one" if self.holds_series else "they are those of the stream's model"
            raise Conflict(f"fields cannot change from {listed(held)}, because {why}")
        return wanted

    def _changes_meaning(self, settings: StreamSettings, name: str, fields: list[str]) -> bool:
        """Two spellings of one setting mean the same, and a field that comes or goes may be named anywhere."""
        old, new = getattr(self.settings, name), getattr(settings, name)
        if name == "key_field":
            return settings.key_fields != self.settings.key_fields
        if name in ("exclude", "counters"):
            moving = set(fields) ^ set(self.fields or ()) if settings.fields != self.settings.fields else set()
            return bool((set(old) ^ set(new)) - moving)
        return bool(old != new)

    def _checked(self) -> "Definition":
        settings = self.settings
        if settings.time_field in settings.key_fields:
            raise Unusable(f"key_field and time_field both name {settings.time_field!r}; a field can be only one")
        if settings.model and settings.counters:
            raise Unusable("model and counters contradict each other: a model scores values, not their rates")
        for name, setting in settings.fields_named.items():
            if name in settings.label_fields + settings.exclude or (self.fields and name not in self.fields):
                learned = f"; it learns {listed(self.fields)}" if self.fields else ""
                raise Unusable(f"{setting} names {name!r}, which the stream does not learn{learned}")
        if settings.query and self.started and not self.holds_series:
            raise Conflict("query cannot be set, because this stream holds posted records; use another name")
        if settings.query and (unfit := self.against_series()):
            raise Unusable(f"query contradicts {unfit}: each series brings its own key and times, and one field")
        _check_for_keys(settings, are_series=not (settings.label_fields or self.started) or self.holds_series)
        _check_timezone(settings.timezone)
        _check_quiet_times(settings)
        _check_floors(settings)
        return self


def _check_quiet_times(settings: StreamSettings) -> None:
    for number, quiet in enumerate(settings.quiet):
        seconds = settings.quiet_edge(number, "end") - settings.quiet_edge(number, "start")
        if seconds <= 0:
            raise Unusable(f"quiet[{number}].end must be after its start")
        if "repeat" in quiet and seconds >= _SHORTEST_PERIOD_DAYS[quiet["repeat"]] * 86_400:
            raise Unusable(
                f"quiet[{number}].end must come before its next {quiet['repeat']} start, or it would never end; "
                "start and end are those of the first time"
            )


def _check_floors(settings: StreamSettings) -> None:
    for place, rule in [("", {}), *((f"rules[{number}].", rule) for number, rule in enumerate(settings.rules))]:
        given = [settings.floor, settings.ceiling, rule.get("floor"), rule.get("ceiling")]
        fields = ["", *(name for each in given if isinstance(each, dict) for name in each)]
        floors = settings.by_field("floor", rule, fields, -math.inf)
        ceilings = settings.by_field("ceiling", rule, fields, math.inf)
        for name, floor, ceiling in zip(fields, floors, ceilings, strict=True):
            if floor > ceiling:
                of_field = f" for {quote(name)}" if name else ""
                raise Unusable(f"{place}floor must not be above ceiling, but{of_field} {floor:g} is above {ceiling:g}")


def _check_for_keys(settings: StreamSettings, are_series: bool) -> None:
    strangers = [name for name in settings.peers if name not in settings.key_fields]
    if strangers and settings.key_fields:
        raise Unusable(f"peers names {quote(strangers[0])}, which is not in key_field: {listed(settings.key_fields)}")
    comparing = [f"rules[{number}]." for number, rule in enumerate(settings.rules) if rule.get("outliers")]
    if (settings.outliers or comparing) and not settings.peers:
        place = "" if settings.outliers else comparing[0]
        raise Unusable(f"{place}outliers needs peers, which names the key fields or labels in which like keys differ")
    typed = [number for number, rule in enumerate(settings.rules) if "type" in rule]
    if typed and not are_series:
        raise Unusable(f"rules[{typed[0]}].type is for Prometheus or OTLP series; name other counters in counters")


def _check_timezone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Unusable(f"timezone must be an IANA name, such as 'Europe/Berlin', not {quote(name)}") from None


def _declared_fields(settings: StreamSettings, model_fields: Sequence[str] | None) -> list[str] | None:
    left_out = {*settings.label_fields, *settings.exclude}
    if model_fields is not None:
        if left_out & set(model_fields) or set(settings.fields or model_fields) - left_out != set(model_fields):
            raise Unusable(
                f"model contradicts fields, exclude, key_field or time_field: it scores exactly {listed(model_fields)}"
            )
        return list(model_fields)
    if settings.fields is None:
        return None
    fields = [name for name in settings.fields if name not in left_out]
    if not fields:
        raise Unusable("every one of fields is also in exclude, key_field or time_field; leave one to learn from")
    return fields
