"""Asking what a change of settings would do, without making it."""

from collections.abc import Mapping
from typing import Any

from amiss.errors import Conflict, NotFound
from amiss.records.cells import quote
from amiss.records.choice import check_wanted
from amiss.records.pacing import in_pieces
from amiss.usecases.engine import forgetting
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.rules import matcher
from amiss.usecases.engine.status import Status
from amiss.usecases.replies import Document
from amiss.usecases.streams.managing import changed_definition
from amiss.usecases.streams.operations import operation
from amiss.usecases.streams.owner import Owner
from amiss.usecases.streams.routing import Streams

_KEYS_MATCHED_AT_A_TIME = 5000


def preview(streams: Streams, name: str, changes: Mapping[str, Any]) -> Document:
    check_wanted(changes.get("fields"), streams.limits)
    try:
        stream = streams.read(name)
        old, etag, counts = stream.definition, stream.definition.etag, Status.from_bytes(stream.status).counts
    except NotFound:
        old, etag, counts = Definition(), None, Status().counts
    conflict, losses = None, {}
    try:
        new = changed_definition(streams, old, changes)
    except Conflict as error:
        # Only a new stream can have these settings, so they are checked as those of one.
        new, conflict = changed_definition(streams, Definition(), old.settings.chosen() | dict(changes)), str(error)
    before, after = vars(old.settings), vars(new.settings)
    changed = [setting for setting in before if before[setting] != after[setting]]
    if conflict:
        forgets = [{"setting": None, "what": what} for what in filter(None, [forgetting.everything(counts)])]
    else:
        if changed and counts["keys"]:
            losses = streams.ask(name, _forgotten_by, changes)
        forgets = [{"setting": setting, "what": what} for setting, what in losses.items()]
    return {
        "etag": etag,
        "changes": [{"setting": setting, "old": before[setting], "new": after[setting]} for setting in changed],
        "forgets": forgets,
        "conflict": conflict,
        "warnings": _unreachable(new.settings.rules),
    }


def _unreachable(rules: list[Document]) -> list[str]:
    """A pattern that matches the text of another takes all of its keys, since only a `*` can match a `*`."""
    warnings = []
    for number, rule in enumerate(rules):
        if earlier := [each["match"] for each in rules[:number] if matcher(each["match"])(rule["match"])]:
            warnings.append(f"rules[{number}] never applies, because the rule for {quote(earlier[0])} comes before it")
    return warnings


@operation(changes=False)
def _forgotten_by(owner: Owner, changes: Mapping[str, Any]) -> dict[str, str]:
    changed = changed_definition(owner.context, owner.definition, changes)
    return forgetting.forgotten_by(owner.engine, changed, owner.now)


@operation(changes=False)
def count_matches(owner: Owner, pattern: str) -> Document:
    names, matches = list(owner.engine.ledger.keys.rows), matcher(pattern)
    matched = sum(sum(map(matches, piece)) for piece in in_pieces(names, _KEYS_MATCHED_AT_A_TIME))
    return {"matched": matched, "keys": len(names)}
