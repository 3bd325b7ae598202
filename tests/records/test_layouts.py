"""A body is read by its header. A file's layout is guessed, and a guess is checked or is a question."""

import io
import zipfile
from decimal import Decimal

import numpy as np
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from amiss.errors import Unreadable, Unusable
from amiss.records.choice import choose_fields
from amiss.records.csv import layout
from amiss.records.faults import NoRecord
from amiss.records.formats import CSV, WORKBOOK, read_records
from amiss.settings import Limits
from tests.records.test_exports import parquet, workbook
from tests.records.test_formats import NAMES, ROWS, SAVED_FORMS


def read(text, expected=None, media_type=CSV, **hints):
    """A file or, with the `expected` names, a body."""
    body = text.encode() if isinstance(text, str) else text
    return read_records(body, media_type, Limits(), None, hints, None if expected is None else lambda: expected)[0]


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_what_can_be_trained_on_can_be_scored_unless_its_columns_are_a_guess(form):
    values, faults = read(SAVED_FORMS[form], NAMES).numbers(NAMES)
    if form in ("row names of a subset", "times as row names"):
        assert {fault.message for fault in faults.values()} == {"it has 3 values, but there should be 2"}
    else:
        assert faults == {}
        assert_array_equal(values, ROWS)


@pytest.mark.parametrize("expected", [None, [], ["ms"]], ids=["file", "first batch", "body"])
@pytest.mark.parametrize("words", ["web,stalled", "\nweb,stalled", "web,refused,retrying"])
@pytest.mark.parametrize("before", [0, 3, 30])
def test_words_in_an_outage_are_one_bad_record(expected, words, before):
    lines = [
        "host,ms",
        *(f"web,{19 + at % 3}" for at in range(before)),
        words,
        *(f"web,{900 + at}" for at in range(30)),
    ]
    table = read("\n".join(lines), expected)
    values, faults = table.numbers(["ms"])
    assert (list(table.names), list(faults), values[-1, 0]) == (["host", "ms"], [before], 929)


@pytest.mark.parametrize(
    ("text", "names", "bad"),
    [
        ("ms\nstalled\n900\n", ["ms"], [0]),
        ("cpu,mem\nstalled,swapping\n1,2\n", ["cpu", "mem"], [0]),
        ("Messung\nGröße\n1,76\n", ["Größe"], []),
        ("a,b\n1,2\n\nc,d\n3,4\n", ["a", "b"], [1]),
        ("host,n\na,5\nb,7\ntotal,12\n", ["host", "n"], []),
    ],
)
def test_a_body_has_the_header_that_names_its_fields_and_no_other(text, names, bad):
    table = read(text, names[-1:])
    assert (list(table.names), list(table.numbers(names[-1:])[1])) == (names, bad)


def test_a_body_may_name_its_columns_again_in_another_order():
    assert read("a,b\n1,2\nb,a\n2,1\n", ["a"]).numbers(["a", "b"])[0].tolist() == [[1, 2]] * 2


CELLS = st.sampled_from(["1", "-2.5", "1.234", "0,5", "", "x", "kg", "5 ms", "09:00", '"7"'])


@given(
    st.sampled_from(",;\t "),
    st.lists(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=3), min_size=2, max_size=4),
)
def test_a_body_means_the_same_whatever_came_before_it(delimiter, bodies):
    def outcome(rows):
        table = read("\n".join(map(delimiter.join, [["a", "b"], *rows])), ["a", "b"])
        return list(table.names), str(table.numbers(["a", "b"]))

    in_turn = list(map(outcome, bodies))
    for rows, earlier in zip(bodies, in_turn, strict=True):
        layout._header_on_top.cache_clear()
        assert outcome(rows) == earlier


def test_a_malformed_body_is_not_remembered():
    for text, bad in [("a,b\n1,.5,.5\n2,.5,.5\n", 2), ("a,b\n,.5,.5\n,.5,.5\n", 2), ("a,b\n5,6\n7,8\n", 0)] * 2:
        assert len(read(text, ["a", "b"]).broken) == bad


def test_a_point_between_semicolons_is_decimal_from_a_program_and_a_question_in_a_file():
    text = "sales;n\n10.142;313\n14.672;310\n"
    assert read(text, ["sales"]).column("sales").values.tolist() == [10.142, 14.672]
    for table in (read(text), read(f"Sales 2026\n{text}", ["sales"]), read("sales\n998\n1.234\n")):
        assert "option decimal" in table.numbers(["sales"])[1][1].message
    assert read(text, decimal="comma").column("sales").values.tolist() == [10_142, 14_672]


def test_a_comma_in_a_lone_columns_name():
    assert list(read("Messung\nGewicht, kg\n71,7\n65,3\n").names) == ["Gewicht, kg"]
    text = "Preis, netto\n71,7\n65,3\n"
    with pytest.raises(Unusable, match="option decimal"):
        read(text)
    assert list(read(text, decimal="comma").names) == list(read(text, ["Preis, netto"]).names) == ["Preis, netto"]
    assert list(read(text, decimal="point").names) == list(read(text, ["netto"]).names) == ["Preis", "netto"]


@pytest.mark.parametrize("line", ["web,stalled", "host,5"])
def test_no_line_further_down_is_the_header_of_columns_that_the_caller_names(line):
    table = read(f"web,1\nweb,2\n{line}\nweb,3\n", fields=["host", "ms"])
    assert (table.size, table.positional) == (4, True)


@pytest.mark.parametrize("line", ["The test could not start", "Cannot connect, retrying", "box,-1,RESTART (4 CPU),"])
def test_a_message_in_a_file_is_no_record_and_keeps_its_index(line):
    table = read("\n".join(["host,step,a,b", *["box,60,1,2"] * 8, line, "box,60,1,oops", "box,60,1", "box,60,1,2"]))
    faults = table.numbers(["a", "b"])[1]
    assert {index: isinstance(fault, NoRecord) for index, fault in faults.items()} == {8: True, 9: False}


def test_between_spaces_a_short_row_is_bad_since_any_cell_may_be_the_gap():
    assert list(read("a b c\n" + "1 2 3\n" * 5 + "1   3\n").broken) == [5]


@pytest.mark.parametrize("name", ["id", "shopId", "", "Unnamed: 0"])
def test_ids_in_any_order_are_no_field(name):
    lines = [f"{at * 37 % 101},{at % 7}" for at in range(100)]
    for coordinates in (False, True):
        assert choose_fields(read("\n".join([f"{name},x", *lines])), Limits(), coordinates=coordinates).fields == ["x"]
    assert choose_fields(read("id,us\n" + "91,8\n89,10\n" * 9), Limits()).fields == ["id", "us"]


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        (b"\xff\xd8\xff\xe0\0\x10JFIF", Unreadable, "JPEG"),
        (b"%PDF-1.7\n1 0 obj\n", Unreadable, "PDF"),
        ("a,b\n" + "1,2\n" * 49 + '"3,4\n' + "5,6\n" * 550, Unreadable, " 50 lines below"),
        ("cpu: user idle\n 5.4 89.0\n\nDevice r w util\nsda 1.5 8.2 5.0\n\n" * 9, Unusable, "no single table"),
    ],
    ids=range(4),
)
def test_a_refusal_names_the_true_cause(body, kind, cause):
    with pytest.raises(kind, match=cause):
        read(body)


def test_a_workbooks_numbers_stay_numbers_under_either_decimal_mark():
    body = workbook(Data={"A1": "v", "A2": 1.76, "A3": 1.673, "A4": "1,5", "A5": 1500})
    assert read(body, None, WORKBOOK, decimal="comma").column("v").values.tolist() == [1.76, 1.673, 1.5, 1500]


def test_percentages_are_as_shown_in_the_other_kinds_of_workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, (value, code) in enumerate([("v", "General"), (0.408, "0.0%"), (2, "0%"), (7, '0"%"'), (0.5, "0.0")], 2):
        sheet.write(row, 1, value, xlwt.easyxf(num_format_str=code))
    book.save(xls := io.BytesIO())
    cells = ['string" office:string-value="v', 'percentage" office:value="0.408', 'percentage" office:value="2']
    cells += ['float" office:value="7', 'float" office:value="0.5']
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="{cell}"/></table:table-row>' for cell in cells
    )
    with zipfile.ZipFile(ods := io.BytesIO(), "w") as parts:
        parts.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        parts.writestr("META-INF/manifest.xml", "<manifest/>")
        parts.writestr("content.xml", f'<table:table table:name="Data">{rows}</table:table>')
    for file in (xls, ods):
        assert read(file.getvalue()).column("v").values.tolist() == [40.8, 200, 7, 0.5]


# The delimiter, the decimal mark, and what groups thousands.
LOCALES = [
    (",", ".", ""),
    (",", ".", ","),
    (";", ",", ""),
    (";", ",", "."),
    (";", ",", "\u202f"),
    (";", ".", "'"),
    ("\t", ",", "."),
    ("\t", ".", ""),
]
TITLES = [[], ["Messung"], ["2026"], ["Report, January"], ["Sales 2026", ""]]


@pytest.mark.parametrize("seed", range(40))
def test_the_same_table_gives_the_same_numbers_as_csv_workbook_or_parquet(seed):
    """A CSV may be a question instead, which the option decimal must settle."""
    random = np.random.default_rng(seed)
    (delimiter, mark, grouping), title = LOCALES[seed % len(LOCALES)], TITLES[seed % len(TITLES)]
    names = random.permutation(["Größe", "Gewicht, kg", "share", "net sales"])[: random.integers(1, 4)].tolist()
    places = {name: random.integers(0, 4) for name in names}
    columns = {name: random.lognormal(random.choice([0, 4, 7]), 0.5, 30).round(places[name]).tolist() for name in names}

    def shown(name, value):
        text = f"{value:,.{places[name]}f}".translate(str.maketrans({",": grouping, ".": mark}))
        return text + "%" * (name == "share")

    rows = [
        *([line] for line in title),
        names,
        *([shown(name, columns[name][at]) for name in names] for at in range(30)),
    ]
    text = "\r\n".join(delimiter.join(f'"{cell}"' if delimiter in cell else cell for cell in row) for row in rows)
    cells = {f"A{row}": int(line) if line.isdigit() else line for row, line in enumerate(title, 1) if line}
    for row, values in enumerate([names, *zip(*columns.values(), strict=True)], len(title) + 1):
        for letter, name, value in zip("ABC", names, values, strict=False):
            cells[f"{letter}{row}"] = Decimal(str(value)) if name == "share" != value else value
    decimal = "comma" if mark == "," else "point"
    tables = [
        read(parquet(**columns)),
        read(workbook(Data=cells), decimal=random.choice([decimal, ""])),
        read(text, decimal=decimal),
    ]
    for table in [*tables, unaided := read(text)]:
        values, faults = table.numbers(choose_fields(table, Limits()).fields)
        assert list(table.names) == names
        if table is not unaided or not faults:
            assert_allclose(values.T, list(columns.values()), rtol=1e-15)
        assert all("option decimal" in fault.message for fault in faults.values())
