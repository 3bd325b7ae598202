"""Schemas that more than one resource uses."""

from typing import Any

from marshmallow import Schema, fields

from amiss.web.schemas.fields import Flag, Names, Number, Text, Whole, Word

PAGE_SIZE = 200


def given(kind: Any, description: str = "", *, nullable: bool = False, always: bool = True) -> Any:
    """A field of a reply. `kind` is a Python type, a schema, a field, or a list of one of these."""
    extras: dict[str, Any] = {
        "required": always,
        "allow_none": nullable,
        "metadata": {"description": description} if description else {},
    }
    if isinstance(kind, list):
        return fields.List(kind[0] if isinstance(kind[0], fields.Field) else given(kind[0]), **extras)
    if issubclass(kind, Schema):
        return fields.Nested(kind, **extras)
    return (fields.Dict if kind is dict else Schema.TYPE_MAPPING[kind])(**extras)


def each_record(kind: Any, description: str, always: bool = True) -> Any:
    return given([given(kind, nullable=True)], description, always=always)


def next_page() -> Any:
    return given(str, "The cursor of the next page, or null on the last.", nullable=True)


def rate(description: str, default: float | None = None) -> Number:
    return Number(description, above=0, below=1, default=default)


class NoOptions(Schema):
    pass


class Paging(Schema):
    limit = Whole("The most items on a page.", most=10_000, default=PAGE_SIZE)
    cursor = Text("The previous page's `next`.", shortest=0)


class RecordOptions(Schema):
    fields = Names("For arrays, the columns' names. For objects and CSV, the fields to learn from.", fewest=1)
    decimal = Word("The decimal mark of a CSV, where its numbers leave that open.", "point", "comma")
    date_order = Word(
        "Of dates such as 03/02/2026, where the others leave that open.", "day-first", "month-first", "year-first"
    )
    sheet = Text("Which of a workbook's sheets to read. Unset: the largest.")


class LearningOptions(RecordOptions):
    only = Names("Exactly the fields to learn from, whatever the form of the records.", fewest=1)
    exclude = Names("Fields to leave out.")


class ReadingOptions(LearningOptions):
    cells = Flag("Also give every column as text, as it was posted.", default=False)


class RecordError(Schema):
    index = given(int, "The record's place in the request, from 0.")
    field = given(str, "Null if the record is malformed as a whole.", nullable=True)
    message = given(str)


class LeftOutField(Schema):
    name = given(str)
    reason = given(str)
    numeric = given(bool, "Whether it could be learned, if it were asked for.")


class Reading(Schema):
    fields = given([str])
    ignored_fields = given([str])
    left_out = given([LeftOutField], "Why each of `ignored_fields` is.")
    named = given(bool, "False for arrays whose columns are only x0, x1, ….")
    chosen = given([str], "What the reader had to settle, such as which row is the header.")
    warnings = given([str])
    records = given([[given(float, nullable=True)]], "A row a record, with null for a missing or bad value.")
    columns = given([str], "With `cells`, the name of every column.", always=False)
    cells = given([[str]], "With `cells`, the texts of each of `columns`: one for each record.", always=False)
    errors = given([RecordError], "The first of them, if they are many.")
    error_count = given(int, "How many records have errors, listed or not.")


class BlamedField(Schema):
    name = given(str)
    value = given(float, nullable=True)
    expected = given(float, "What the other fields suggest.", nullable=True)
    low = given(float, nullable=True)
    high = given(float, nullable=True)
    share = given(float, "This field's part of the surprise, from 0 to 1.")


class Problem(Schema):
    """An RFC 9457 problem."""

    type = given(str)
    title = given(str)
    status = given(int)
    detail = given(str, "The cause, and the way out.")


class Job(Schema):
    id = given(str)
    kind = given(str, "`training` or `clustering`.")
    state = given(str, "`running`, `done` or `failed`.")
    progress = given(float, "From 0 to 1.")
    result = given(dict, "The reply that the request would have had.", nullable=True)
    error = given(Problem, nullable=True)
