"""What a change of settings would make a stream forget. Nothing here changes the stream."""

import numpy as np

from amiss.maths.detector import Kind
from amiss.records.choice import listed
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.engine import Engine
from amiss.usecases.engine.rules import Rules


def forgotten_by(engine: Engine, changed: Definition, now: float) -> dict[str, str]:
    """By the setting that causes it, each loss as the object of "This forgets …"."""
    old, new, keys = engine.definition.settings, changed.settings, engine.ledger.keys
    rows = keys.used.nonzero()[0]
    if not len(rows):
        return {}
    if old.query and new.query and not old.asks_the_same(new):
        return {"query": f"all that was learned of {_keys(len(rows))}, since another query gives other series"}
    losses = {}
    if dropped := [name for name in engine.definition.fields or [] if name not in (changed.fields or [])]:
        losses["fields"] = f"all that was learned of {listed(dropped)}, with its history, in {_keys(len(rows))}"
    unheard_for = now - engine.status.downtime - keys.heard[rows]
    if new.expire_after < old.expire_after and (expired := int(np.count_nonzero(unheard_for >= new.expire_after))):
        losses["expire_after"] = f"{_keys(expired)} from which nothing has come for that long"
    if retyped := _count_retyped(engine, changed, rows):
        losses["rules" if old.rules != new.rules else "query"] = (
            f"the baselines of {_keys(retyped)} that would turn from counter to gauge, or back"
        )
    return losses


def everything(counts: dict[str, int]) -> str | None:
    """What deleting a stream with these counts forgets. Keys that have expired may have left alerts behind."""
    if not (counts["keys"] or counts["records"]):
        return None
    return f"all that was learned of {_keys(counts['keys'])}, and the stream's alerts"


def _keys(count: int) -> str:
    return f"{count:,} key{'s' * (count != 1)}"


def _count_retyped(engine: Engine, changed: Definition, rows: np.ndarray) -> int:
    """A series starts anew when it turns from a level to a rate, or back."""
    old, new, ledger = engine.definition.settings, changed.settings, engine.ledger
    has_types = any("type" in rule for rule in (*old.rules, *new.rules))
    if not changed.holds_series or not ((has_types and old.rules != new.rules) or (new.query and not old.query)):
        return 0
    keys, rules = ledger.keys, Rules(changed)
    before = _kinds(ledger.rules, keys.policy[rows])
    after = _kinds(rules, rules.policies_of(keys.names_at(rows), ledger.types, keys.declared_kind[rows]))
    turns = np.isin(after, [Kind.COUNTER, Kind.LIKELY_COUNTER]) != keys.states.is_counter[rows, 0]
    return int(np.count_nonzero(turns & (before != after)))


def _kinds(rules: Rules, policies: np.ndarray) -> np.ndarray:
    return np.array([policy.kinds[0] for policy in rules.policies])[policies]
