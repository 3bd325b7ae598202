"""What a stream's settings mean for one key: its rule, its type as a series, and the detector's policy for it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from urllib.parse import quote

import numpy as np

from amiss.maths import detector, limits, peers
from amiss.maths.detector import Kind
from amiss.records.labels import split_key
from amiss.records.pacing import in_pieces
from amiss.records.prometheus.series import labels_of, looks_like_counter, name_of
from amiss.usecases.engine.definition import Definition, Page
from amiss.usecases.replies import Document

_DIRECTIONS = {"both": 0, "up": 1, "down": -1}
_KINDS = (Kind.GAUGE, Kind.COUNTER, Kind.LIKELY_GAUGE, Kind.LIKELY_COUNTER)
_DECLARED = {"gauge": Kind.GAUGE, "counter": Kind.COUNTER}
_OF_A_KEY = (None, "gauge", "counter")
DISPUTED = "disputed"
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@lru_cache(4096)
def matcher(pattern: str) -> Callable[[str], bool]:
    """`*` stands for any text. Each part is sought once, from left to right, so nothing backtracks.

    >>> [matcher("a*b*b")(key) for key in ("abb", "a-b-b", "ab", "abbc")]
    [True, True, False, False]
    """
    if "*" not in pattern:
        return lambda key: key == pattern
    first, *middle, last = pattern.split("*")
    middle = [part for part in middle if part]

    def matches(key: str) -> bool:
        at, end = len(first), len(key) - len(last)
        if at > end or not key.startswith(first) or not key.endswith(last):
            return False
        for part in middle:
            if (found := key.find(part, at, end)) < 0:
                return False
            at = found + len(part)
        return True

    return matches


@dataclass(frozen=True)
class Presentation:
    """How the alerts of the keys under one rule are paged and written."""

    page: Page
    units: dict[str, str]
    """By field, for those that have one."""
    annotations: dict[str, str]
    """With their placeholders."""


class Rules:
    """A key's policy is a number, which stands for its rule and its kind. Rule 0 is that of keys that match none."""

    def __init__(self, definition: Definition) -> None:
        self._definition, settings = definition, definition.settings
        self._rules: list[Document] = [{}, *settings.rules]
        self._matchers = [matcher(rule["match"]) for rule in settings.rules]
        self.policies = [self._policy(rule, kind) for rule in self._rules for kind in _KINDS]
        # Both are (policies, fields), with NaN where there is none.
        self.ceilings, self.floors = self._limits("ceiling"), self._limits("floor")
        self.has_limits = not (np.isnan(self.ceilings).all() and np.isnan(self.floors).all())
        alert_after = np.array([policy.alert_after for policy in self.policies], float)
        self.limits = limits.Limits(self.ceilings, self.floors, alert_after)
        self.finds_outliers = np.repeat([rule.get("outliers", settings.outliers) for rule in self._rules], len(_KINDS))
        """By policy."""
        self.for_peers = np.array(list(map(_for_peers, self.policies, self.finds_outliers)))
        self._presentations = list(map(self._presentation, self._rules))
        self.for_detector = detector.Settings(
            false_alarm_rate=settings.false_alarm_rate,
            warm_up=0 if settings.model else settings.warm_up,
            season=settings.season,
            timezone=settings.timezone,
            timed=definition.timed,
            adapt_after=settings.adapt_after,
            follows_model=settings.model is not None,
            policies=list(map(_on_scores, self.policies)) if settings.model else self.policies,
        )

    def policies_of(
        self, keys: Sequence[str], types: Mapping[str, str], declared_kind: np.ndarray | None = None
    ) -> np.ndarray:
        """`types` are by a series' name, and `declared_kind` by key, as in `Keys.declared_kind`."""
        if not self._matchers and not self._definition.holds_series:
            return np.zeros(len(keys), np.int64)
        pieces = in_pieces(
            zip(keys, repeat(0) if declared_kind is None else declared_kind.tolist(), strict=False),
            50_000 // (len(self._rules) + 10),
        )
        return np.array([self._policy_of(*each, types) for piece in pieces for each in piece], np.int64)

    def labels(self, key: str, policy: int) -> dict[str, str]:
        own = labels_of(key) if self._definition.holds_series else {}
        return own | self._definition.settings.labels | self._rules[policy // len(_KINDS)].get("labels", {})

    def presentation(self, policy: int) -> Presentation:
        return self._presentations[policy // len(_KINDS)]

    def annotations(self, key: str, policy: int) -> dict[str, str]:
        """With `{key}`, labels and key fields filled in. Other braces stay, since a link may hold JSON or PromQL."""
        if not (texts := self.presentation(policy).annotations):
            return {}
        key_fields = self._definition.settings.key_fields
        values = dict(zip(key_fields, split_key(key, len(key_fields)), strict=True)) if key_fields else {}
        values |= self.labels(key, policy) | {"key": key}
        return {name: _filled_in(text, values, name.endswith("url")) for name, text in texts.items()}

    def policy_for(self, key: str) -> int:
        """For a caller without the key's row. It has the key's rule, but says nothing of its kind."""
        return self._rule_of(key) * len(_KINDS)

    def _rule_of(self, key: str) -> int:
        return next((number for number, matches in enumerate(self._matchers, 1) if matches(key)), 0)

    def _limits(self, name: str) -> np.ndarray:
        settings, fields = self._definition.settings, self._definition.fields or [""]
        by_rule = np.array([settings.by_field(name, rule, fields, np.nan) for rule in self._rules], float)
        return by_rule.repeat(len(_KINDS), axis=0)

    def _presentation(self, rule: Document) -> Presentation:
        settings, fields = self._definition.settings, self._definition.fields or []
        units = zip(fields, settings.by_field("unit", rule, fields, None), strict=True)
        return Presentation(
            page=rule.get("page", settings.page),
            units={name: unit for name, unit in units if unit},
            annotations=settings.annotations | rule.get("annotations", {}),
        )

    def _policy_of(self, key: str, declared_kind: int, types: Mapping[str, str]) -> int:
        rule = self._rule_of(key)
        kind = self._kind_of(key, rule, declared_kind, types) if self._definition.holds_series else Kind.GAUGE
        return rule * len(_KINDS) + _KINDS.index(kind)

    def _kind_of(self, key: str, rule: int, declared_kind: int, types: Mapping[str, str]) -> Kind:
        settings, name = self._definition.settings, name_of(key)
        of_stream = "counter" if settings.counters else "gauge" if settings.query else None
        declared = self._rules[rule].get("type") or of_stream or _OF_A_KEY[declared_kind] or types.get(name)
        if declared in _DECLARED:
            return _DECLARED[declared]
        return Kind.LIKELY_COUNTER if looks_like_counter(name) else Kind.LIKELY_GAUGE

    def _policy(self, rule: Document, kind: Kind) -> detector.Policy:
        settings, fields = self._definition.settings, self._definition.fields or [""]
        changes, are_series = settings.by_field("min_change", rule, fields, 0), self._definition.holds_series
        return detector.Policy(
            kinds=np.array([Kind.COUNTER if name in settings.counters and not are_series else kind for name in fields]),
            direction=np.array([_DIRECTIONS[way] for way in settings.by_field("direction", rule, fields, "both")]),
            min_change=np.array([0 if isinstance(change, str) else change for change in changes], float),
            min_share=np.array([float(change[:-1]) / 100 if isinstance(change, str) else 0.0 for change in changes]),
            sensitivity=rule.get("sensitivity", settings.sensitivity),
            alert_after=rule.get("alert_after", settings.alert_after),
        )


def _for_peers(policy: detector.Policy, finds_outliers: bool) -> np.ndarray:
    strictness = np.full(len(policy.kinds), peers.STRICTNESS[policy.sensitivity] * finds_outliers)
    return np.column_stack([policy.direction, policy.min_change, policy.min_share, strictness])


def _on_scores(policy: detector.Policy) -> detector.Policy:
    """Under a followed model, the detector judges the model's score, and only a high one is an anomaly."""
    count = 1 + len(policy.kinds)
    nothing = np.zeros(count)
    return detector.Policy(
        np.full(count, Kind.GAUGE), np.ones(count, int), nothing, nothing, policy.sensitivity, policy.alert_after
    )


def _filled_in(text: str, values: Mapping[str, str], is_url: bool) -> str:
    """Within an address a value is percent-encoded. One that begins the address is left, as it may be all of it."""

    def value_for(found: re.Match[str]) -> str:
        if (value := values.get(found[1])) is None:
            return found[0]
        before = text[: found.start()]
        is_within = before and (is_url or "://" in re.split(r"\s", before)[-1])
        return quote(value, safe=":", errors="replace") if is_within else value

    return _PLACEHOLDER.sub(value_for, text)
