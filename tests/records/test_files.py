"""A file read in pieces gives the records that the service reads from it whole."""

import gzip
import io
import json

import pytest

from amiss.errors import Refusal
from amiss.records import files
from amiss.records import text as blocks
from amiss.records.formats import CSV, JSON, NDJSON, read_records
from amiss.settings import Limits

ROWS = range(300)
OBJECTS = [{"note": f"n{row}", "x": row + 0.5} for row in ROWS]
PLAIN = "note,x\n" + "".join(f"n{row},{row}.5\n" for row in ROWS)
LINES = "".join(json.dumps(record) + "\n" for record in OBJECTS)
TEXTS = {
    "plain": (CSV, PLAIN),
    "windows": (CSV, "\ufeff" + PLAIN.replace("\n", "\r\n")),
    "old mac": (CSV, PLAIN.replace("\n", "\r")),
    "title": (CSV, "Readings\n\n" + PLAIN),
    "decimal commas": (CSV, PLAIN.replace(",", ";").replace(".", ",")),
    "line breaks in cells": (CSV, "note,x\n" + "".join(f'"a\n""b"",\nc{row}",{row}\n' for row in ROWS)),
    "inch marks": (CSV, "note,x\n" + "".join(f'{row}" pipe,{row}\n"a\nb",1\n' for row in ROWS)),
    "lines": (NDJSON, LINES),
    "torn last line": (NDJSON, LINES + '{"note": "n'),
    "one line": (NDJSON, json.dumps(OBJECTS[0])),
    "array": (JSON, json.dumps(OBJECTS, indent=1)),
    "request": (JSON, json.dumps({"records": OBJECTS})),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 257)


def read(content, name="-", limits=None, **options):
    return list(files.RecordFile(io.BytesIO(content), name, limits or Limits(), **options).tables())


def contents(tables):
    numbers = [str(number) for table in tables for number in table.column("x").values]
    return numbers, [cell for table in tables for cell in table.cells("note")]


@pytest.mark.parametrize("form", TEXTS)
@pytest.mark.parametrize("save", [str.encode, lambda text: gzip.compress(text.removeprefix("\ufeff").encode("utf-16"))])
def test_pieces_add_up_to_the_whole(form, save):
    media_type, text = TEXTS[form]
    tables = read(save(text))
    assert contents(tables) == contents([read_records(text.encode(), media_type, Limits())[0]])
    assert len(tables) > 5 or media_type == JSON or form == "one line"


def test_the_name_settles_what_the_first_line_leaves_open():
    assert read(b"[a],[b]\n1,2\n", "x.csv")[0].names == ["[a]", "[b]"]
    assert list(read(b'1}\n{"x": 2}\n{"x": 3}\n', "x.jsonl.gz")[0].broken) == [0]


def test_columns_are_named_by_the_caller_or_the_document():
    assert read(b"1,2\n3,4\n", columns=["a", "b"])[0].column("b").values.tolist() == [2, 4]
    assert read(b'{"fields": ["a", "b"], "records": [[1, 2]]}')[0].names == ["a", "b"]


def test_an_encoding_can_be_named():
    assert read("温度\n1\n".encode("cp932"), encoding="shift_jis")[0].names == ["温度"]


def test_windows_1252_may_first_show_far_down():
    assert read((PLAIN + "März,1\n").encode("cp1252"))[-1].cells("note")[-1] == "März"


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"\x81\x8d\0\x90\0\0\x9d", {}, "--encoding"),
        (b"a\n1\n", {"encoding": "hex"}, "not a text encoding"),
        (b"1,2\n3,4\n", {}, "no header"),
        (gzip.compress(PLAIN.encode())[:-30], {}, "cut short"),
        (PLAIN.encode() + b'"open,1\n', {}, "301 lines below the header: .*quotation mark"),
        (b'{"records": [1], "history": true}', {}, "'history'"),
        (b"[" + b"1," * 2000, {"limits": Limits(body_bytes=1000)}, "one a line"),
    ],
    ids=range(7),
)
def test_refusals_name_the_cause(content, options, words):
    with pytest.raises(Refusal, match=words):
        read(content, **options)
