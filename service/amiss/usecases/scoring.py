"""Scores records with a trained model."""

import msgspec
import numpy as np
import orjson

from amiss.errors import TooLarge, Unusable
from amiss.maths.model import Model
from amiss.maths.model.segments import POOLED, Segments
from amiss.records.choice import listed, read_values, require_records
from amiss.records.faults import Fault, Faults
from amiss.records.table import Table
from amiss.settings import Limits
from amiss.usecases.drift import DriftWatch
from amiss.usecases.model_cache import ModelCache
from amiss.usecases.replies import Document, Tally, blame, errors_of, spread
from amiss.usecases.segmenting import scoring_members


def score(
    cache: ModelCache,
    watch: DriftWatch,
    limits: Limits,
    name: str,
    table: Table,
    *,
    version: int | None = None,
    false_alarm_rate: float | None = None,
    threshold: float | None = None,
    explain: bool = False,
    responsibilities: bool = False,
    partial: bool = False,
    track: bool = True,
) -> tuple[Document, Tally]:
    loaded = cache.get(name, version)
    segments, size = loaded.segments.with_cutoff(false_alarm_rate, threshold), table.size
    model, by = segments.pooled, segments.by
    require_records(table)
    if by:
        table.respell([*by, *model.fields])
    else:
        table.expect(model.fields, loaded.ignored_fields)
    values, faults = read_values(table, model.fields, limits)
    members = scoring_members(table, segments, limits, faults, partial)
    incomplete = _find_incomplete(values, model, faults, partial)
    indices = np.arange(size)
    if faults:
        if len(faults) == size:
            raise _nothing_to_score(table, model, faults)
        indices = np.delete(indices, list(faults))
        values, members = values[indices], members[indices]
    if by and incomplete:
        segments.refuse_many_field_sets(values, members)
    scores, p_values, flags = segments.judge(values, members)
    reply = {
        "model": name,
        "version": loaded.version,
        "threshold": model.threshold,
        "scores": spread(scores, indices, size),
        "flags": spread(flags, indices, size),
        "p_values": spread(p_values, indices, size),
        "partial": incomplete,
        "errors": errors_of(faults, limits.listed_errors),
        "error_count": len(faults),
    }
    if by:
        reply["thresholds"] = spread(segments.thresholds[members], indices, size)
        reply["pooled"] = indices[members == POOLED]
    flagged = int(np.count_nonzero(flags))
    if explain:
        rows = slice(None) if flagged == size else flags
        reply["explanations"] = _explanations(segments, values[rows], members[rows], indices[rows], limits)
    if responsibilities:
        if by:
            raise Unusable("each segment has components of its own, so this model gives no responsibilities")
        if len(values) * model.responsibilities(values[:1]).size > limits.values:
            raise TooLarge(f"there would be more responsibilities than {limits.named('values')}; send fewer records")
        shares = model.responsibilities(values)
        reply["responsibilities"] = spread(shares, indices, size)
        reply["components"] = spread(shares.argmax(axis=1), indices, size)
    if track:
        # Drift goes by the model's own cutoff, whatever this request asked for.
        own = flagged if segments is loaded.segments else int(np.sum(p_values < loaded.segments.rates[members]))
        watch.note(name, loaded, values, members, p_values, own)
    return reply, Tally(len(indices), flagged, len(faults))


def _find_incomplete(values: np.ndarray, model: Model, faults: Faults, partial: bool) -> list[int]:
    """The incomplete records that are to be scored. The others are added to `faults`."""
    missing = np.isnan(values)
    if not np.count_nonzero(missing):
        return []
    indices = np.flatnonzero(missing.any(axis=1))
    hint = "" if partial or len(model.fields) == 1 else "; send it, or set partial to score the record without it"
    absent = [Fault(field, f"{field!r} is missing{hint}") for field in model.fields]
    refused = indices[missing[indices].all(axis=1)] if partial else indices
    for index, column in zip(refused.tolist(), missing[refused].argmax(axis=1).tolist(), strict=True):
        faults.setdefault(index, absent[column])
    return [index for index in indices.tolist() if index not in faults]


def _nothing_to_score(table: Table, model: Model, faults: Faults) -> Unusable:
    fields = f"The model's fields are {listed(model.fields)}"
    if not set(model.fields) <= set(table.names):
        fields += f", and the records have {listed(table.names)}"
    return Unusable(f"no record can be scored: {faults[0].sentence(0)}. {fields}")


def _explanations(
    segments: Segments, values: np.ndarray, members: np.ndarray, indices: np.ndarray, limits: Limits
) -> orjson.Fragment:
    """As JSON, with the most surprising field of each record first."""
    if values.size > limits.explained_values:
        raise TooLarge(
            f"the flagged records have more values to explain than {limits.named('explained_values')}; "
            "send fewer at a time, or leave out explain"
        )
    if not len(values):
        return orjson.Fragment(b"[]")
    blamed = zip(
        indices.tolist(), blame(segments.pooled.fields, values, *segments.explain(values, members)), strict=True
    )
    explained = [{"index": index, "fields": fields} for index, fields in blamed]
    return orjson.Fragment(msgspec.json.encode(explained))
