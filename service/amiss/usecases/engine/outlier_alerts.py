"""Alerts for a key that stays unlike its peers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from amiss.maths import peers
from amiss.maths.peers import layout
from amiss.records.pacing import in_pieces
from amiss.records.times import iso_seconds
from amiss.usecases.engine import alerts
from amiss.usecases.engine.alerts import OUTLIER
from amiss.usecases.engine.events import Events
from amiss.usecases.engine.open_alerts import ALERTS_AT_A_TIME
from amiss.usecases.replies import Document

if TYPE_CHECKING:
    from amiss.usecases.engine.engine import Engine


def follow(engine: "Engine", events: Events, found: peers.Findings, may_open: bool) -> Iterator[tuple[int, Document]]:
    """Each alert that opens or closes, with its record's place in the piece."""
    names = engine.definition.fields or []
    for piece in in_pieces(found.notable.nonzero()[0].tolist(), ALERTS_AT_A_TIME):
        for at in piece:
            standing, alert = found.standings[at], engine.open_alerts.open[OUTLIER].get(row := events.row_at(at))
            unlike = standing[:, layout.IS_UNLIKE].nonzero()[0].tolist()
            named = [names.index(field["name"]) for field in alert["fields"]] if alert else []
            if alert and not unlike:
                reason = alerts.RECOVERED if standing[named, layout.PEER_COUNT].all() else alerts.NO_PEERS
                yield at, events.close(alert, reason, at)
            elif may_open and set(unlike).difference(named) and len(named) < alerts.MOST_FIELDS_BLAMED:
                unlike.sort(key=lambda j: (j in named, -abs(standing[j, layout.OFFSET])))
                rates = engine.ledger.rates(row)
                fields = [
                    {"name": names[j], "rate": rates.get(names[j]), "stuck": False} | _among_peers(standing[j])
                    for j in unlike
                ]
                yield from ((at, each) for each in events.open(OUTLIER, "warning", fields, at, supersedes=alert))


def current(engine: "Engine", row: int, alert: Document) -> list[Document]:
    """The fields that it names, as they were last compared."""
    names, standing = engine.definition.fields or [], engine.ledger.keys.peer_standing[row]
    return [field | _among_peers(standing[names.index(field["name"])]) for field in alert["fields"]]


def give_verdict(engine: "Engine", row: int, alert: Document, is_open: bool) -> None:
    """Unless it is real, the key may stay as far from its peers as it was, and somewhat farther."""
    names, standing = engine.definition.fields or [], engine.ledger.keys.peer_standing[[row]]
    for field in (field for field in alert["fields"] if field["name"] in names):
        own = standing[0, names.index(field["name"])]
        if alert["verdict"] == "real":
            own[layout.SUPPRESSED] = 0
        elif is_open:
            own[layout.SUPPRESSED], own[layout.STRIKES], own[layout.IS_UNLIKE] = own[layout.OFFSET], 0, 0
        else:
            own[layout.SUPPRESSED] = peers.offset_between(field["value"], field["expected"])
    engine.ledger.assign(np.array([row]), "peer_standing", standing)


def close_outdated(engine: "Engine", now: float, regrouped: bool) -> None:
    """After a change of settings, for keys that are no longer compared, or not with the same peers or fields."""
    keys, names = engine.ledger.keys, engine.definition.fields or []
    is_outdated = regrouped | ~engine.ledger.rules.finds_outliers[keys.policy[: engine.row_count]]
    for piece in in_pieces(list(engine.open_alerts.open[OUTLIER].items()), ALERTS_AT_A_TIME):
        for row, alert in piece:
            if is_outdated[row] or any(field["name"] not in names for field in alert["fields"]):
                time = max(float(keys.history.newest(np.array([row]))["time"][0]), iso_seconds(alert["time"]))
                engine.open_alerts.end(row, alert, alerts.RECONFIGURED, time, now)
    is_outdated &= keys.peer_standing[: engine.row_count, :, layout.STRIKES].any(axis=1)
    if len(rows := is_outdated.nonzero()[0]):
        standing = keys.peer_standing[rows]
        standing[..., layout.STRIKES] = standing[..., layout.IS_UNLIKE] = 0
        engine.ledger.assign(rows, "peer_standing", standing)


def _among_peers(standing: np.ndarray) -> Document:
    parts = {"value": layout.VALUE, "expected": layout.CENTRE, "low": layout.LOW, "high": layout.HIGH}
    # The shortest decimal that gives the same single-precision number.
    return {name: float(str(standing[at])) for name, at in parts.items()} | {"peers": int(standing[layout.PEER_COUNT])}
