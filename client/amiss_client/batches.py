"""Cuts many records into requests, and joins the replies into the one that a single request would have had."""

from collections.abc import Callable
from http import HTTPStatus
from itertools import chain

from amiss_client.errors import AmissError, Problem
from amiss_client.records import Table
from amiss_client.replies import Document
from amiss_client.steps import Steps

# About 2 MB of JSON: large enough that a request's fixed cost is negligible, and small enough to retry.
VALUES_A_REQUEST = 100_000

_COUNTS = ("error_count", "warming_up")
_INDICES = ("partial", "late", "pooled")
_INDEXED = ("errors", "explanations", "alerts")
_TEXTS = ("ignored_fields", "warnings")


def in_batches(table: Table, send: Callable[[range], Steps[Document]]) -> Steps[list[Document]]:
    """The replies to `send`, which is given each range of rows in order. A 413 halves the size from there on."""
    total, size = len(table.rows), max(VALUES_A_REQUEST // table.width, 1)
    start, replies = 0, list[Document]()
    while start < total or not replies:
        rows = range(start, min(start + size, total))
        try:
            replies.append((yield from send(rows)))
            start = rows.stop
        except Problem as problem:
            if problem.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE or len(rows) <= 1:
                raise
            size = len(rows) // 2
    return replies


def joined(replies: list[Document]) -> Document:
    if len(replies) == 1:
        return replies[0]
    whole: Document = {}
    start = 0
    for reply in replies:
        for name, value in reply.items():
            if name in _COUNTS:
                whole[name] = whole.get(name, 0) + value
            elif name in _INDICES:
                whole.setdefault(name, []).extend(start + index for index in value)
            elif name in _INDEXED:
                whole.setdefault(name, []).extend(_moved(each, start) for each in value)
            elif name in _TEXTS:
                whole[name] = list(dict.fromkeys(chain(whole.get(name, ()), value)))
            elif isinstance(value, list) and len(value) == len(reply["scores"]):
                whole.setdefault(name, []).extend(value)
            else:
                whole.setdefault(name, value)
        start += len(reply["scores"])
    return whole


def _moved(item: Document, start: int) -> Document:
    return item if item.get("index") is None else item | {"index": start + item["index"]}


def score_all(table: Table, options: Document, post: Callable[[bytes], Steps[Document]]) -> Steps[Document]:
    """Scores every batch with the version that scored the first."""
    refused: dict[int, tuple[range, Problem]] = {}
    scored: list[Document] = []

    def send(rows: range) -> Steps[Document]:
        try:
            reply = yield from post(table.body(table.rows[rows.start : rows.stop], options))
        except Problem as problem:
            if not problem.detail.startswith("no record can be scored"):
                raise
            refused[len(scored) + len(refused)] = rows, problem
            return {"scores": [None] * len(rows)}
        options["version"] = reply["version"]
        scored.append(reply)
        return reply

    replies = yield from in_batches(table, send)
    if not scored:
        raise refused[0][1]
    # A batch of only bad records is refused, though among others they would be listed in `errors`.
    # So it goes again with one good record at its end, which is then taken off the reply.
    for place, (rows, _) in refused.items():
        scores = chain.from_iterable(reply["scores"] for reply in replies)
        good = next(index for index, score in enumerate(scores) if score is not None)
        reply = yield from post(table.body([*table.rows[rows.start : rows.stop], table.rows[good]], options))
        replies[place] = _without_last(reply)
    return joined(replies)


def _without_last(reply: Document) -> Document:
    last, kept = len(reply["scores"]) - 1, dict(reply)
    for name, value in reply.items():
        if name in _INDICES + _INDEXED:
            kept[name] = [each for each in value if (each if name in _INDICES else each["index"]) != last]
        elif isinstance(value, list) and len(value) == last + 1 and name not in _TEXTS:
            kept[name] = value[:last]
    return kept


def feed_all(
    table: Table, options: Document, key: str, post: Callable[[bytes, str], Steps[Document]]
) -> Steps[Document]:
    """Feeds the batches in order, each under an idempotency key made of `key` and its rows."""
    fed = 0

    def send(rows: range) -> Steps[Document]:
        nonlocal fed
        body = table.body(table.rows[rows.start : rows.stop], options)
        reply = yield from post(body, f"{key}:{rows.start}-{rows.stop}")
        fed = rows.stop
        return reply

    try:
        return joined((yield from in_batches(table, send)))
    except AmissError as error:
        if fed:
            error.fed = fed
            error.add_note(f"The stream took the first {fed:,} of the {len(table.rows):,} records.")
        raise
