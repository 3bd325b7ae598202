"""Training, and the life of a model's versions."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from amiss.errors import Unusable
from amiss.maths.model.segments import Segments
from amiss.maths.progress import Progress
from amiss.maths.training import TrainingOptions, train
from amiss.maths.training.segments import train_segments
from amiss.records.cells import quote
from amiss.records.choice import choose_fields, left_out_warnings, listed, read_values, require_fields, require_records
from amiss.records.faults import refuse_faults
from amiss.records.pacing import paced
from amiss.records.table import Table
from amiss.records.times import iso_time
from amiss.settings import Limits
from amiss.store.catalog import Page
from amiss.store.formats import FORMAT, MODEL_FORMAT
from amiss.store.models import format_of
from amiss.usecases import segmenting
from amiss.usecases.jobs import Task
from amiss.usecases.model_cache import ModelCache
from amiss.usecases.replies import Document, to_json


def training(
    cache: ModelCache,
    limits: Limits,
    name: str,
    table: Table,
    *,
    fields: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    by: Sequence[str] = (),
    activate: bool = True,
    **options: Any,
) -> Task:
    require_records(table)
    require_fields(table, by := list(dict.fromkeys(table.spelled(by))), "by")
    choice = choose_fields(table, limits, fields, [*exclude, *by])
    ignored = [field for field in choice.ignored if field not in by]
    values, faults = read_values(table, choice.fields, limits)
    refuse_faults(faults, "mend or remove it, leave the value empty if it is missing, or exclude the field")
    start = options.get("start") or {}
    _check_components(start.get("weights"), limits)
    settings = TrainingOptions(**options)
    not_there = [field for field in table.spelled(exclude) if field not in table.names]
    warnings = [f"exclude names {quote(field)}, which no record has" for field in not_there]
    warnings += left_out_warnings(table, [] if fields else ignored, exclude)
    keys, labels = segmenting.training_labels(table, by, values, limits) if by else ([], np.zeros(len(values), int))

    def calculate(progress: Progress) -> Document:
        if by:
            document = train_segments(values, choice.fields, by, keys, labels, settings, progress).to_document()
        else:
            document = train(values, choice.fields, settings, progress).to_document()
        unasked = [field for field in ignored if field not in table.spelled(exclude)]
        document["warnings"] += segmenting.suggestions(table, unasked, choice.fields, values, labels, limits)
        return document

    def store(trained: bytes) -> bytes:
        document = orjson.loads(trained) | {"ignored_fields": ignored}
        document["warnings"] += [f"{warning}." for warning in warnings]
        return to_json(_add_version(cache, name, document, activate=activate))

    return Task("training", calculate, store)


def curve(
    limits: Limits,
    table: Table,
    *,
    fields: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    family: str = "auto",
    at: Sequence[float] = (),
) -> Task:
    chosen = choose_fields(table, limits, fields, exclude).fields
    if len(chosen) > 1:
        raise Unusable(f"a curve is of one field, and the records have {listed(chosen)}; choose one")
    values, faults = read_values(table, chosen, limits)
    refuse_faults(faults, "mend or remove it")

    def calculate(progress: Progress) -> Document:
        model = train(values, chosen, TrainingOptions(family=family), progress)
        densities = np.exp(-model.judge(np.array(at, float)[:, None]).scores) if at else []
        return {"family": model.family, "parameters": model.density.parameters(), "densities": densities}

    return Task("training", calculate)


def export(cache: ModelCache, name: str, version: int | None = None) -> Document:
    stored = cache.store.read(name, version)
    return _published(name, stored.version, stored.document or {})


def import_version(
    cache: ModelCache, limits: Limits, name: str, document: Document, *, activate: bool = True
) -> Document:
    if (found := document.get("format", format_of(document))) != format_of(document):
        formats = f"{FORMAT}, or {MODEL_FORMAT} with `by`"
        raise Unusable(f"the model is in format {found!r}, and this Amiss reads format {formats}; upgrade Amiss")
    if isinstance(fields := document.get("fields"), list) and len(fields) > limits.fields:
        raise Unusable(f"the model has more fields than {limits.named('fields')}")
    segments = segments if isinstance(segments := document.get("segments"), list) else []
    if len(segments) > limits.segments:
        raise Unusable(f"the model has more segments than {limits.named('segments')}")
    for model in [document, *segments]:
        if isinstance(model, dict) and isinstance(parameters := model.get("parameters"), dict):
            _check_components(parameters.get("weights"), limits)
    ignored = document.get("ignored_fields", [])
    if not isinstance(ignored, list) or not all(isinstance(field, str) for field in ignored):
        raise Unusable("ignored_fields must be a list of names")
    checked = Segments.from_document(document, paced).to_document()
    return _add_version(cache, name, checked | {"ignored_fields": ignored}, activate=activate)


def change(cache: ModelCache, name: str, *, active: int | None = None, **cutoff: float) -> Document:
    """Activate another version, or make a new one that flags at another `false_alarm_rate` or `threshold`."""
    if (active is None) == (not cutoff):
        given = f", not {' and '.join(['active', *cutoff])} together" if cutoff else ""
        raise Unusable(f"give one of active, false_alarm_rate and threshold{given}")
    current = export(cache, name, active)
    if active is not None:
        cache.store.activate(name, active)
        cache.outlast_trust()
        return current | {"active": active}
    document = Segments.from_document(current, paced).with_cutoff(**cutoff).to_document()
    document["ignored_fields"] = current["ignored_fields"]
    added = _add_version(cache, name, document, activate=True, based_on=current["version"])
    return added | {"active": added["version"]}


def delete(cache: ModelCache, name: str, version: int | None = None) -> None:
    if version is None:
        cache.store.delete(name)
    else:
        cache.store.delete_version(name, version)
    cache.outlast_trust()


def list_models(cache: ModelCache, page: Page) -> Document:
    models, cursor = cache.store.page(page)
    return {"models": models, "next": cursor}


def list_versions(cache: ModelCache, name: str, page: Page) -> Document:
    if page.cursor is not None and not (page.cursor.isascii() and page.cursor.isdigit() and len(page.cursor) < 20):
        raise Unusable("cursor is not one that this list gave; pass the last page's next, or leave it out")
    active, versions = cache.store.versions(name)
    rest = [summary for summary in versions if summary["version"] > int(page.cursor or 0)]
    cursor = str(rest[page.limit - 1]["version"]) if len(rest) > page.limit else None
    return {"active": active, "versions": rest[: page.limit], "next": cursor}


def _add_version(
    cache: ModelCache, name: str, document: Document, *, activate: bool, based_on: int | None = None
) -> Document:
    document = {"created": iso_time(int(time.time())), **document}
    version = cache.store.add(name, document, activate=activate, based_on=based_on)
    cache.outlast_trust()
    return _published(name, version, document)


def _published(name: str, version: int, document: Document) -> Document:
    return {"name": name, "version": version, **document, "format": format_of(document)}


def _check_components(weights: object, limits: Limits) -> None:
    if isinstance(weights, list) and len(weights) > limits.components:
        raise Unusable(f"there are more weights than {limits.named('components')} on components")
