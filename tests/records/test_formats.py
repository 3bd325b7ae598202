import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from amiss.errors import Refusal, TooLarge, Unreadable, Unsupported, Unusable
from amiss.records import text
from amiss.records.choice import choose_fields, left_out_warnings
from amiss.records.csv import reader as csv_reader
from amiss.records.formats import CSV, JSON, NDJSON, read_records
from amiss.records.json import reader
from amiss.records.labels import join_key, read_keys, split_key
from amiss.settings import Limits

LIMITS = Limits()
NAMES = ["weight", "height"]
ROWS = [[77.5, 182], [58, 161.25], [1053.5, 161], [68, 177], [-59, 157], [76, 170], [7, 16], [69, 186], [71, 178]]
LINES = [f"{weight},{height}" for weight, height in ROWS]
BODY = "\n".join(LINES) + "\n"
CLEAN = "weight,height\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(body, media_type=JSON, limits=LIMITS, **more):
    body = body if isinstance(body, str | bytes) else json.dumps(body)
    return read_records(body.encode() if isinstance(body, str) else body, media_type, limits, **more)[0]


def numbers(table, names=None):
    return table.numbers(names or table.names)


SAVED_FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gap and old mac": CLEAN.replace("\n", ",\r"),
    "labels": "day,weight,host,height\n" + "".join(f"2027-01-02,{weight},a b,{height}\n" for weight, height in ROWS),
    "no last newline": CLEAN.rstrip(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"' + GERMAN.rstrip().replace(";", '","').replace("\n", '"\n"') + '"',
    "thousands": CLEAN.replace("1053.5", '"1,053.5"'),
    "german thousands": GERMAN.replace("1053,5", "1.053,5"),
    "spaced thousands": GERMAN.replace("1053,5", "1\u00a0053,5"),
    "real minus": CLEAN.replace("-", "−"),
    "declared delimiter": "sep=;\n" + GERMAN,
    "title": "Weights and heights\n\n" + CLEAN,
    "title with commas": "Weights, heights, and more, of 9 people\n" + CLEAN,
    "title in prose": "Server metrics, January\n" + CLEAN,
    "blank line after each": CLEAN.replace("\n", "\r\r\n"),
    "tabs after commas": CLEAN.replace(",", ",\t"),
    "semicolons in text": "weight,height,agent\n" + "".join(f'{line},"Mozilla (X11; Linux)"\n' for line in LINES),
    "bare semicolons in text": "weight,height,note\n" + "".join(f"{line},slow; retried\n" for line in LINES),
    "title as wide as the table": "Weights, measured\n\n" + CLEAN,
    "padded title": "Report 2027,\n,\n" + CLEAN,
    "notes with numbers": "Report\nRate,10\n\n" + CLEAN,
    "title above semicolons": "Weights, 1990\n" + GERMAN,
    "blank rows": "\n\nweight,height\n\n" + "\n,\n".join(LINES) + "\n\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiters below": "weight,height\n" + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "numpy comment": "# " + CLEAN,
    "row of units": "weight,height\nkg,cm\n" + BODY,
    "row of units in brackets": "weight,height\n\r\r\n(kg),[cm]\n" + BODY,
    "row of no units": "host,weight,height\n,-,-\n" + "".join(f"a,{line}\n" for line in LINES),
    "title in every column": "Survey,Hall 2\n" + CLEAN,
    "unit in each cell": "weight,height\n" + "".join(f"{weight} kg,{height}%\n" for weight, height in ROWS),
    "money": "weight,height\n" + "".join(f'"${weight:,}",{height} €\n' for weight, height in ROWS),
    "r's row names": '"weight","height"\n' + "".join(f'"{number}",{line}\n' for number, line in enumerate(LINES, 1)),
    "row names of a subset": "weight,height\n" + "".join(f"{3 * at},{line}\n" for at, line in enumerate(LINES)),
    "times as row names": "weight,height\n" + "".join(f"09:0{at},{line}\n" for at, line in enumerate(LINES)),
    "header again": CLEAN.replace(LINES[6], f"weight,height\n{LINES[6]}"),
    "comments": "# made today\n" + CLEAN.replace(LINES[6], f"# restarted\n{LINES[6]}"),
    "ruled": CLEAN.replace(",", " | ").replace("height", "height\n------+------"),
    "footnote": CLEAN + "\nExported by the scales\n",
    "aligned with spaces": "  weight  height\n" + "".join(f"{weight:8}{height:8}\n" for weight, height in ROWS),
    "windows-1252": ("März;\n" + GERMAN).encode("cp1252"),
    "pandas index": ",weight,height\n" + "".join(f"{number},{line}\n" for number, line in enumerate(LINES)),
    "text with line breaks": "note,weight,height\n" + "".join(f'"a,\n""b""",{line}\n' for line in LINES),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_csv_as_people_save_it_reads_as_the_clean_one(form):
    values, faults = numbers(read(SAVED_FORMS[form], CSV), NAMES)
    assert faults == {}
    assert_array_equal(values, ROWS)


@pytest.mark.parametrize(
    "text",
    [
        "weight\n77,5\n58\n1,25\n",
        "Davis weights\nweight\n77.5\n58\n1.25",
        "Title\n\nweight\n77.5\n58\n1.25",
        'weight\n"77,5"\n58\n"1,25"',
        "weight\n77.5\n \n58\n1.25\n",
    ],
)
def test_a_lone_column(text):
    assert_array_equal(numbers(read(text, CSV), ["weight"])[0], [[77.5], [58], [1.25]])


def test_a_mark_that_could_mean_either_is_not_guessed():
    text = 'a,b\n"1,234",1\n"5,678",2\n'
    assert choose_fields(table := read(text, CSV), LIMITS).fields == ["a", "b"]
    assert "option decimal" in numbers(table)[1][0].message
    assert numbers(read(text, CSV, hints={"decimal": "comma"}))[0][0, 0] == 1.234
    assert numbers(read(text, CSV, hints={"decimal": "point"}))[0][0, 0] == 1234
    assert numbers(read(text + "7.5,1\n", CSV))[0][0, 0] == 1234


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;v\n70,125;x\n", [70.125]),
        ("a;v\n70,125;1.2\n", [np.nan]),
        ("v\ta\n0,1\t1.234\n", [np.nan]),
        ("v\ta\n0,1\t1,234\n", [1.234]),
        ("a;v\n0,5;x\n1.234;x\n58.2;x\n", [0.5, np.nan, 58.2]),
        ("a;v\n0,5;x\n1.234;x\n", [0.5, 1234]),
        ("a;v\n998;0,5\n1.234;2\n", [998, 1234]),
        ('a,v\n"1,234",0.5\n', [1234]),
        ('a,v\n1.557,"1.234,5"\n', [np.nan]),
    ],
)
def test_other_cells_may_cast_doubt_on_a_number_but_never_decide_it_alone(text, expected):
    assert_array_equal(numbers(read(text, CSV), ["a"])[0][:, 0], expected)


@pytest.mark.parametrize(("ambiguous", "far_below"), [("1,234", "2.5"), ("1.234", "2,5")])
@pytest.mark.parametrize("note", ["x" * 50, '"quoted"'])
def test_doubt_is_cast_from_anywhere_in_a_long_file(ambiguous, far_below, note):
    text = "note;a;b\n" + f"{note};{ambiguous};2\n" * 6000 + f"{note};{ambiguous};{far_below}\n"
    assert len(numbers(read(text, CSV), ["a"])[1]) == 6001


@pytest.mark.parametrize(("far_below", "expected"), [("2.5", [1.5, 1.234]), ("2,5", [1.5, np.nan])])
def test_a_column_s_first_numbers_settle_its_points_only_if_no_comma_follows(far_below, expected):
    text = "Report\n\na;b\n1.5;2\n" + "1.234;2\n" * 40_000 + f"{far_below};2\n"
    assert_array_equal(numbers(read(text, CSV), ["a"])[0][:2, 0], expected)


@pytest.mark.parametrize("second_row", ["none yet,broken\n", "error,timeout\n", "70,oops\n"])
def test_a_row_of_words_below_the_header_is_a_bad_record(second_row):
    values, faults = numbers(read("weight,height\n" + second_row + BODY, CSV), NAMES)
    assert list(faults) == [0]
    assert_array_equal(values[1:], ROWS)


def test_the_names_given_tell_a_header_from_a_record():
    assert list(read("host,50,99\na,1,2\n", CSV, hints={"fields": ["99"]}).names) == ["host", "50", "99"]
    assert read("unknown,170\n70,170\n", CSV, hints={"fields": NAMES}).size == 2


def test_long_text_and_long_names_cost_no_more_than_their_size():
    long = "1" * 100_000 + "x"
    for table in (read([{"a": long}]), read(f"a;b\n{long};1,234\n", CSV)):
        assert list(numbers(table, ["a"])[1]) == [0]
    assert list(read([{"a": 1, long: dict.fromkeys(map(str, range(5000)), 1)}]).names) == ["a"]
    with pytest.raises(Unusable, match="512"):
        choose_fields(read([{long: 1}]), LIMITS)
    with pytest.raises(Unreadable):
        read("a\n1\n", CSV, charset="punycode")


@pytest.mark.parametrize(
    ("text", "media_type", "faulty"),
    [
        ('{"records": [[[1, 2, 3]]]}', JSON, [0]),
        ("[[[1], [2]], []]", JSON, [0, 1]),
        ('[{"a": 1}, "junk", "junk"]', JSON, [1, 2]),
        ('[{"a": 1, "cut": "\\ud83d"}, {"a": NaN}]', JSON, [1]),
        ('{"a": 1}\n{"a": 2}{"a": 3}', NDJSON, [1]),
    ],
)
@pytest.mark.parametrize("padding", ["", " " * 2000], ids=["small", "padded"])
def test_only_the_faulty_records_are_faulty(text, media_type, faulty, padding):
    table = read(text + padding, media_type)
    assert sorted(numbers(table, table.names[:1])[1]) == faulty


def test_a_row_longer_than_the_header_is_a_fault_and_shifts_nothing():
    values, faults = numbers(read("a,b\n1,2\n3,4,5\n6\n", CSV))
    assert_array_equal(values, [[1, 2], [np.nan, np.nan], [6, np.nan]])
    assert list(faults) == [1]
    assert len(numbers(read("a,b\n" + "1,2,3\n" * 20, CSV), ["a", "b"])[1]) == 20


def test_a_row_of_totals_is_not_taken_for_a_record():
    assert list(numbers(read("day;v\nmon;1,5\ntue;2\nTotal;3,5\n", CSV), ["v"])[1]) == [2]
    assert numbers(read("day;v\nmon;1,5\ntue;2\ntotal;9\n", CSV), ["v"])[1] == {}


@pytest.mark.parametrize(
    ("name", "encoding", "charset"),
    [
        ("Größe", "cp1252", None),
        ("µg/m³", "cp1252", None),
        ("Давление", "cp1251", None),
        ("温度", "cp932", "shift_jis"),
    ],
)
def test_other_encodings(name, encoding, charset):
    assert list(read(f"{name},b\n1,2\n".encode(encoding), CSV, charset=charset).names) == [name, "b"]


@pytest.mark.parametrize(
    ("body", "media_type", "kind", "cause"),
    [
        ("Linux 6.1.0 (h) \t03/02/2026 \t_x86_64_\t(2 CPU)\n", CSV, Unusable, "sadf -d"),
        ("a,a\n1,2\n", CSV, Unusable, "twice"),
        ("1," * 70_000, CSV, TooLarge, "more columns"),
        ('a,b\n1,2\n"3,4\n5,6\n', CSV, Unreadable, "quotation mark"),
        ('{"records": [1, 2', JSON, Unreadable, "not valid JSON"),
        ('{"a": 1}\n{"a": 2}', JSON, Unreadable, "x-ndjson"),
        ('{"records": [], "points": []}', JSON, Unusable, "only one"),
        ('{"rows": []}', JSON, Unusable, '"records"'),
        ('{"records": 7}', JSON, Unusable, "a list"),
        ("a,b\n1,2", NDJSON, Unreadable, "no line"),
        ("[" * 33 + "]" * 33, JSON, TooLarge, "AMISS_MAX_JSON_DEPTH"),
        ("[" * 100_000, NDJSON, TooLarge, "AMISS_MAX_JSON_DEPTH"),
        ("[1]", "text/plain", Unsupported, "application/json"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_its_cause(body, media_type, kind, cause):
    with pytest.raises(kind, match=cause):
        read(body, media_type)


def test_an_endless_cell_far_below_the_header_is_refused():
    with pytest.raises(Unreadable, match="larger than"):
        read("a,note\n" + '1,"x"\n' * 200 + f'2,"{"x" * 140_000}"\n', CSV).cells("note")


def test_brackets_in_text_are_not_depth():
    assert read([{"line": '[{\\"' * 100, "a": 1}]).size == 1


@pytest.mark.parametrize("size", [3, 400], ids=["small", "large enough for the fast path"])
@pytest.mark.parametrize(
    "spoiled",
    [
        [[1.5, 2.5, 3.5], [4.5]],
        [[1.5, [2.5]], [[3.5], 4.5]],
        [[[1.5, 2.5]], [[3.5, 4.5]]],
        [[True, 2.5], [3.5, False]],
        [[1.5, "x"], [{}, 4.5]],
        [[float("nan"), 2.5], [3.5, float("-inf")]],
        [[10**400, 2.5], [3.5, "1e999"]],
        [[1.5, 2.5, 3.5, 4.5], []],
        [1.5, [2.5, 3.5, 4.5]],
    ],
    ids=lambda value: str(value)[:24],
)
def test_no_ragged_nested_or_boolean_value_slips_through(spoiled, size):
    values, faults = numbers(read({"records": [[0.25, 0.75]] * size + spoiled}))
    assert sorted(faults) == [size, size + 1]
    assert_array_equal(values[:size], [[0.25, 0.75]] * size)


@pytest.mark.parametrize(
    "last", [{"a": True}, {"a": None}, {"a": "2"}, {"a": [1]}, {"a": 10**30}, {"b": 1}, {"a": 1, "b": 2}]
)
@pytest.mark.parametrize("media_type", [JSON, NDJSON])
def test_the_shortcut_for_objects_agrees_with_the_general_reader(last, media_type):
    def outcome(count):
        records = [{"host": "h", "a": 0.5}] * count + [{"host": "h", **last}]
        table = read(records if media_type == JSON else "\n".join(map(json.dumps, records)), media_type)
        values, faults = numbers(table, ["a"])
        return list(table.names), str(values[-1]), list(faults.values())

    assert outcome(300) == outcome(1)


ROWS_OR_NEARLY = st.lists(st.sampled_from(["[1,2]"] * 6 + ["[3, 4.5 ] ", "[1]", "7", "[[1],2]", "[]", "", '["1",2]']))
AROUND = [
    "%s",
    "%s]",
    '{"records": %s}',
    '{"fields": ["records", "b]"], "points": %s, "exclude": ["a"]}',
    '{"start": {"records": %s}, "records": [[5, 6]]}',
    '{"records": %s, "records": [[5, 6]]}',
    '{"records": %s, "points": [[5, 6]]}',
    '{"records": %s, 7]}',
]


@given(st.sampled_from(["[1,2]", "1"]), ROWS_OR_NEARLY, st.sampled_from(AROUND))
def test_the_shortcut_for_rows_agrees_with_the_general_reader(first, rows, around):
    def outcome(shortcut_from):
        with patch.object(reader, "_WORTH_A_SHORTCUT_BYTES", shortcut_from):
            try:
                table, options = read_records((around % f"[{','.join([first, *rows])}]").encode(), JSON, LIMITS)
            except Refusal as refusal:
                return type(refusal)
        values, faults = numbers(table)
        return str(values), faults, options

    assert outcome(0) == outcome(10**6)


@pytest.mark.parametrize("width", [1, 2, 15, 16, 40])
@pytest.mark.parametrize("count", [400, 70_000])
def test_clean_records_take_the_shortcuts(width, count, monkeypatch):
    monkeypatch.setattr(reader, "piece_of", None)
    monkeypatch.setattr(csv_reader.RowReader, "_read_any", None)
    rows = np.random.default_rng(0).integers(0, 999, (count // width + 300, width)) / 8
    names = [f"x{position}" for position in range(width)]
    objects = [{"host": "a", **dict(zip(names, row, strict=True))} for row in rows.tolist()]
    lines = [",".join(map(str, row)) for row in [names, *rows.tolist()]]
    tables = [
        read(rows.tolist()),
        read({"fields": names, "records": rows.tolist()}),
        read({"records": objects, "exclude": ["host"]}),
        read("\n".join(map(json.dumps, objects)), NDJSON),
        read("\r\n".join(lines), CSV),
        read("\n".join(lines).replace(",", ";").replace(".", ","), CSV),
        read("".join(f"t{at}x,h{at}x,{line},n{at}x\n" for at, line in enumerate(lines)), CSV),
        read("".join(f'"a, {at}x",{line}\n' for at, line in enumerate(lines)), CSV),
    ]
    for table in tables:
        assert_array_equal(numbers(table, names)[0], rows)


ODD_OBJECTS = st.fixed_dictionaries(
    {"a": st.sampled_from([1, 2.5, None, "3", "x"])},
    optional={"note": st.text('"\\,[]{}é', max_size=4), "tags": st.just({"list": [{"b": 1}, {"b": 2}]})},
)


@given(st.lists(ODD_OBJECTS, min_size=1), st.sampled_from([2, 7, 50]), st.sampled_from([JSON, NDJSON]))
def test_json_in_pieces_reads_as_it_does_whole(records, block_bytes, media_type):
    def outcome():
        table = read({"records": records} if media_type == JSON else "\n".join(map(json.dumps, records)), media_type)
        return str(numbers(table, ["a"])), table.cells("note"), set(table.names)

    whole = outcome()
    with patch.object(reader, "_WORTH_A_SHORTCUT_BYTES", 0), patch.object(text, "BLOCK_BYTES", block_bytes):
        assert outcome() == whole


@given(
    st.lists(st.sampled_from(["x", "},", "],", '"},{"note": "', '"], ["']), min_size=1, max_size=30),
    st.booleans(),
    st.sampled_from([{}, {"exclude": ["b"]}]),
)
def test_a_guess_at_where_a_record_ends_never_changes_what_is_read(notes, as_arrays, options):
    records = [[note, at] if as_arrays else {"x0": note, "x1": at} for at, note in enumerate(notes)]
    with patch.multiple(reader, _WORTH_A_SHORTCUT_BYTES=0, LONGEST_TEXT=100, BLOCK_BYTES=45):
        table, beside = read_records(json.dumps({"records": records} | options).encode(), JSON, LIMITS)
    assert (table.cells("x0"), table.cells("x1"), beside) == (notes, list(range(len(notes))), options)


def test_options_beside_many_objects_are_read_and_bounded():
    body = {"records": [{"a": 1}] * 300, "start": {"means": [[1]]}}
    assert read_records(json.dumps(body).encode(), JSON, LIMITS)[1] == {"start": {"means": [[1]]}}
    with pytest.raises(TooLarge):
        read(body | {"start": json.loads("[" * 40 + "]" * 40)})


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize(
    "keys", [(7, 8), (7, 2**53 + 1), (2**60, 2**60 + 1), (2**64 + 1, 2**64 + 2), (10**30, 10**30 + 1)]
)
def test_a_numeric_key_keeps_all_its_digits(keys, count):
    keys = keys * count
    rows, objects = read([[key, 1] for key in keys]), [{"k": key, "v": 1} for key in keys]
    rows.name_columns(["k", "v"])
    lines, sheet = "\n".join(map(json.dumps, objects)), "k,v\n" + "".join(f"{key},1\n" for key in keys)
    for table in (rows, read(objects), read(lines, NDJSON), read(sheet, CSV)):
        assert read_keys(table, ["k"], LIMITS, {}) == list(map(str, keys))


def test_a_key_that_was_sent_rounded_is_refused():
    read_keys(read('[{"k": 1.8446744073709552e19}]'), ["k"], LIMITS, faults := {})
    assert "as text" in faults[0].message


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["950 ms", "1.2 s", "2 mins", "400 µs", "0"], [950, 1200, 120_000, 0.4, 0]),
        (["821", "1.60 K", "2 Mil"], [821, 1600, 2e6]),
        (["512 B", "1.5 KiB", "2 MB"], [512, 1536, 2e6]),
        (["900 req/s", "1.25K req/s", "2 kreq/s"], [900, 1250, 2000]),
        (["900 bytes", "2 KB", "1 MBytes"], [900, 2000, 1e6]),
        (["50s", "1m40s", "1h 2m"], [50_000, 100_000, 3_720_000]),
        (["900 g", "950 g", "1.8 kg"], [900, 950, 1800]),
        (["$900M", "$1.80B"], [9e8, 1.8e9]),
        (["1500rpm", "1600rpm"], [1500, 1600]),
        (["12 µg/m3", "14 µg/m3"], [12, 14]),
        (["950 W", "1,5 kW", "-0,5 kW"], [950, 1500, -500]),
        (["21,5 °C", "N/A", "unavailable", "NaN", "-", "(3 °C)", "2,5-"], [21.5, *[np.nan] * 4, -3, -2.5]),
    ],
)
def test_units_and_words_for_no_value(cells, expected):
    values, faults = numbers(read("n;v\n" + "".join(f"a;{cell}\n" for cell in cells), CSV), ["v"])
    assert faults == {}
    assert_allclose(values[:, 0], expected)


def test_a_stray_unit_is_not_taken_for_the_columns():
    for cells in (["70 kg", "71 kg", "150 lb"], ["70", "71", "2 s"]):
        assert "another unit" in numbers(read("v\n" + "\n".join(cells), CSV))[1][2].message


def test_each_table_of_a_file_is_read_under_its_own_header():
    table = read("# host;idle;wait\n" + "a;90;1\n" * 9 + "# host;load;idle\n" + "a;0.5;80\n" * 9, CSV)
    assert_array_equal(numbers(table, ["idle", "wait", "load"])[0][8:10], [[90, 1, np.nan], [80, np.nan, 0.5]])


@pytest.mark.parametrize("between", ["\nMemory\nwhen,used\n", "time,used,50%\n"])
def test_a_second_table_may_have_a_title_or_numbers_for_names(between):
    table = read("time,idle\n" + "09:00,90\n" * 9 + between + "09:00,5\n" * 9, CSV)
    assert_array_equal(numbers(table, ["idle", "used"])[0][8:10], [[90, np.nan], [np.nan, 5]])


@pytest.mark.parametrize("first", ["{}", '"09:0{}"'])
def test_an_unquoted_decimal_comma_is_not_taken_for_row_names(first):
    assert len(read("n,v\n" + "".join(f"{first.format(at)},77,5\n" for at in range(1, 9)), CSV).broken) == 8


def test_names_that_repeat_get_their_groups():
    table = read('"Dstat CSV"\n\n"mem",,"swap",\n"used","free","used","all"\n1,2,3,4\n', CSV)
    assert list(table.names) == ["mem used", "free", "swap used", "all"]


def test_a_name_matches_in_any_letter_case_unless_two_do():
    table = read([{"CPU": 1, "Load": 2, "disk": 3, "DISK": 4}])
    assert choose_fields(table, LIMITS, ["cpu", "disk"]).fields == ["CPU", "disk"]
    assert choose_fields(table, LIMITS, exclude=["load"]).ignored == ["Load"]
    with pytest.raises(Unusable, match="'Disk'"):
        choose_fields(table, LIMITS, ["Disk"])
    table.expect(["load", "cpu"], ())
    assert numbers(table, ["load", "cpu"])[0].tolist() == [[2, 1]]


def test_measurements_are_never_left_out_in_silence():
    records = [
        {"id": at, "v": at % 7, "took": f"<{at}", "ramp": at / 2, "rare": at % 3 or None if at < 9 else None}
        | {"host": f"web-{at}", "status": f"{at % 4}xx", "day": "2027-01-02", "hour": f"09:{at:02}"}
        | {"lap": f"0:{at * 37 % 60:02}", "memory": f"{at}.5MiB / 7.625GiB", "wait_time": 2e9 + at * 37 % 60}
        for at in range(40)
    ]
    choice = choose_fields(table := read(records), LIMITS)
    assert choice.fields == ["v"]
    assert [warning.split()[0] for warning in left_out_warnings(table, choice.ignored)] == [
        "'took'",
        "'ramp'",
        "'rare'",
        "'lap'",
        "'memory'",
        "'wait_time'",
    ]


def test_missing_is_not_bad_and_text_may_spell_a_number():
    values, faults = numbers(
        read([{"a": None, "b": " 2.5 "}, {"b": "1e3"}, {"a": "", "b": "1_0"}, {"a": {"c": 1}}]), "ab"
    )
    assert_array_equal(values, [[np.nan, 2.5], [np.nan, 1000], [np.nan, np.nan], [np.nan, np.nan]])
    assert faults == {2: ("b", "'1_0' is not a number"), 3: ("a", '{"c":1} is not a number')}


def test_a_broken_line_spoils_only_its_own_record():
    values, faults = numbers(read('{"a": 1}\r\n\r\n' + '{"a": [\n' * 40 + '{"a": NaN}\n{"a": 3}\n', NDJSON))
    assert values[[0, 42], 0].tolist() == [1, 3]
    assert sorted(faults) == list(range(1, 42))


finite = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**20), 10**20)


@given(
    st.integers(1, 4).flatmap(lambda width: st.lists(st.lists(finite, min_size=width, max_size=width), min_size=1)),
    st.sampled_from([1, 200]),
)
def test_every_form_gives_the_same_numbers(rows, repeats):
    rows, names = rows * repeats, list("abcd"[: len(rows[0])])
    objects = [dict(zip(names, row, strict=True)) for row in rows]
    tables = [
        read(objects),
        read({"metrics": objects}),
        read("\n".join(map(json.dumps, objects)), NDJSON),
        read("\n".join(",".join(map(str, row)) for row in [names, *rows]), CSV),
        read("\n".join(";".join(f'"{cell}"' for cell in row) for row in [names, *rows]), CSV),
    ]
    for table in [
        read(rows),
        read({"records": rows, "seed": 1}),
        read(json.dumps({"points": rows}, indent=1)),
        *tables,
    ]:
        table.name_columns(names)
        assert_array_equal(numbers(table, names)[0], np.array(rows, float))


@example("1", JSON, 1)
@given(
    st.text('ab1.,;\t\n\r"[]{}: -e\\\x00é', max_size=60), st.sampled_from([JSON, NDJSON, CSV]), st.sampled_from([1, 60])
)
def test_any_text_spoils_at_most_its_own_record_or_is_refused(junk, media_type, repeats):
    clean = {JSON: '[{"v": 5}, %s]', NDJSON: '{"v": 5}\n%s', CSV: "v,w\n" + "5,6\n" * 200 + "%s"}[media_type]
    try:
        table = read(clean % (junk * repeats), media_type)
    except (Unreadable, TooLarge):
        if media_type == JSON:
            with pytest.raises(json.JSONDecodeError):
                json.loads(clean % (junk * repeats))
        else:
            assert set(junk) & set('"\x00[{')
        return
    values, _ = table.numbers(["v"])
    assert not np.isinf(values).any()
    assert values[0, 0] == 5 or (media_type != CSV and table.positional)


CELLS = [
    "1",
    "2.5",
    "1.234",
    "1,234",
    "0,5",
    "",
    " ",
    "007",
    "-",
    "null",
    "true",
    "0",
    "a\\",
    '"q"',
    "[1]",
    "1e999",
    "web-1",
    "1.234.567",
    "Total",
]


@given(st.integers(1, 4), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.data())
def test_a_csv_reads_the_same_with_and_without_its_shortcuts(width, delimiter, line_end, data):
    columns = [
        st.sampled_from(data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))) for _ in range(width)
    ]
    rows = data.draw(st.lists(st.tuples(*columns), min_size=1, max_size=5))
    names = list("abcd"[:width])
    text = f"sep={delimiter}\n" + line_end.join(map(delimiter.join, [names, *rows]))

    def outcome():
        table = read(text, CSV)
        return str(numbers(table, names)), list(map(table.cells, names))

    quick = outcome()
    with patch.object(csv_reader, "read_regular", return_value=None):
        assert outcome() == quick


@pytest.mark.parametrize("extra", [1, 256])
def test_cells_missing_from_one_line_do_not_make_up_for_those_over_in_others(extra):
    lines = ["a,b", "1" + ",2" * (1 + extra), *["3"] * extra]
    values, faults = numbers(read("\n".join(lines), CSV))
    assert list(faults) == [0]
    assert_array_equal(values[1:], [[3, np.nan]] * extra)


def test_a_long_csv_with_labels_and_gaps_is_read_whole():
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    rows[::7, 1] = np.nan
    lines = (f"h{number},{a},{b}\n".replace("nan", "") for number, (a, b) in enumerate(rows))
    table = read("host,a,b\n" + "".join(lines), CSV)
    assert_array_equal(numbers(table, ["a", "b"])[0], rows)
    assert_array_equal(numbers(table, ["b", "a"])[0], rows[:, ::-1])
    assert table.cells("host") == [f"h{number}" for number in range(len(rows))]


def test_left_to_choose_it_skips_text_row_numbers_and_clocks(davis_csv):
    assert choose_fields(read(davis_csv, CSV), LIMITS) == (["weight", "height", "repwt", "repht"], ["rownames", "sex"])
    records = [{"at": 1.8e9 + 15 * (step + (step > 20)), "v": step % 7, "tags": {"on": True}} for step in range(40)]
    assert choose_fields(read(records), LIMITS) == (["v"], ["at", "tags.on"])
    assert choose_fields(read([{"timestamp": 1798884000, "v": 3}]), LIMITS).fields == ["v"]
    days = "".join(f"{46_000 + step // 2 / 24},{step % 7}\n" for step in range(40))
    assert choose_fields(read(f"time,v\n{days}", CSV), LIMITS).fields == ["v"]
    assert choose_fields(read([{"alone": step} for step in range(40)]), LIMITS).fields == ["alone"]


def test_keys_are_text():
    faults = {}
    records = [
        {"a": "web", "b": 7},
        {"a": "web", "b": 7.0},
        {"a": "web"},
        {"a": [1], "b": 1},
        {"a": "é" * 1024, "b": 1},
    ]
    assert read_keys(read(records), ["a", "b"], LIMITS, faults)[:2] == ["web,7", "web,7"]
    assert sorted(faults) == [2, 3, 4]


@given(st.lists(st.text('a,"\n', min_size=1, max_size=4), min_size=1, max_size=3))
@example(["x,y", "z"])
@example(["x", "y,z"])
def test_a_key_gives_back_its_values_so_no_two_share_one(values):
    names = list("abc"[: len(values)])
    (key,) = read_keys(read([dict(zip(names, values, strict=True))]), names, LIMITS, {})
    assert (key, split_key(key, len(values))) == (join_key(values), values)
    assert key == ",".join(values) or "," in "".join(values)


@pytest.mark.parametrize("padding", ["", " " * 2000], ids=["small", "padded"])
def test_an_object_with_no_list_of_records_is_one_record(padding):
    table = read(json.dumps({"weight": 77, "series": "a", "shape": {"points": [1, 2], "height": 182}}) + padding)
    assert numbers(table, ["weight", "shape.height"])[0].tolist() == [[77, 182]]
