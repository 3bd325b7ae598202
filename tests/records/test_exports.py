"""Other programs' exports: series, Parquet and workbooks."""

import io
import json
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from amiss.errors import TooLarge, Unreadable, Unusable
from amiss.records.choice import choose_fields
from amiss.records.formats import CSV, JSON, NDJSON, PARQUET, WORKBOOK, read_records
from amiss.records.labels import read_keys
from amiss.records.times import read_times
from amiss.settings import Limits

TIMES, VALUES = [1774447500 + 60 * step for step in range(100)], [step % 7 + 0.5 for step in range(100)]
ISO = [datetime.fromtimestamp(time, UTC).isoformat() for time in TIMES]
PAIRS = list(zip(TIMES, VALUES, strict=True))
METRIC = {"__name__": "latency"}


def read(body, media_type, limits=None, **hints):
    return read_records(body, media_type, limits or Limits(), None, hints)[0]


@pytest.mark.parametrize(
    ("document", "media_type"),
    [
        (
            {"status": "success", "data": {"result": [{"metric": METRIC, "values": [[t, str(v)] for t, v in PAIRS]}]}},
            JSON,
        ),
        ({"metric": METRIC, "values": VALUES, "timestamps": [1000 * time for time in TIMES]}, NDJSON),
        ({"metric": METRIC, "values": VALUES, "timestamps": [1000 * time for time in TIMES]}, JSON),
        ({"MetricDataResults": [{"Label": "latency", "Timestamps": ISO[::-1], "Values": VALUES[::-1]}]}, JSON),
        ([{"target": "latency", "datapoints": [[value, time] for time, value in PAIRS]}], JSON),
        ([{"metric": "latency", "tags": {}, "dps": dict(PAIRS)}], JSON),
        ({"results": [{"series": [{"name": "latency", "columns": ["time", "value"], "values": PAIRS}]}]}, JSON),
        ({"columns": ["time", "value", "series"], "data": [[*pair, "latency"] for pair in PAIRS]}, JSON),
    ],
    ids=[
        "prometheus",
        "victoriametrics",
        "victoriametrics as json",
        "cloudwatch",
        "graphite",
        "opentsdb",
        "influxql",
        "pandas",
    ],
)
def test_series_become_records_oldest_first(document, media_type):
    table = read(json.dumps(document).encode(), media_type)
    assert choose_fields(table, Limits()).fields == ["value"]
    assert read_times(table, "time", {}).tolist() == TIMES
    assert (table.column("value").values.tolist(), set(table.cells("series"))) == (VALUES, {"latency"})


def test_azures_and_googles_series():
    points = [{"timeStamp": time, "average": value, "total": None} for time, value in zip(ISO, VALUES, strict=True)]
    series = {"metadatavalues": [{"name": {"value": "lun"}, "value": "0"}], "data": points}
    azure = {"cost": 0, "value": [{"name": {"value": "cpu"}, "timeseries": [series]}]}
    points = [{"interval": {"endTime": at}, "value": {"doubleValue": v}} for at, v in zip(ISO, VALUES, strict=True)]
    google = {"timeSeries": [{"metric": {"type": "cpu"}, "resource": {"labels": {"vm": "1"}}, "points": points[::-1]}]}
    for document, key in (azure, 'cpu{aggregation="average",lun="0"}'), (google, 'cpu{vm="1"}'):
        table = read(json.dumps(document).encode(), JSON)
        assert read_times(table, "time", {}).tolist() == TIMES
        assert (table.column("value").values.tolist(), set(table.cells("series"))) == (VALUES, {key})


def test_cloudwatchs_queries_with_one_label_stay_apart():
    results = [{"Id": name, "Label": "CPU", "Timestamps": ISO[:1], "Values": [1]} for name in ("m1", "m2")]
    table = read(json.dumps({"MetricDataResults": results}).encode(), JSON)
    assert table.cells("series") == ['CPU{id="m1"}', 'CPU{id="m2"}']


def test_cloudwatchs_datapoints_are_sorted():
    points = [{"Timestamp": time, "Average": value} for time, value in zip(ISO, VALUES, strict=True)]
    assert read(json.dumps({"Label": "x", "Datapoints": points[::-1]}).encode(), JSON).cells("Average") == VALUES


def test_influxdbs_rows_of_one_time_become_one_record():
    def section(field, sign):
        head = "#group,false,false,false,false,true,true\n#datatype,string,long,dateTime:RFC3339,double,string,string\n"
        head += "#default,_result,,,,,\n,result,table,_time,_value,_field,host\n"
        return head + "".join(f",,0,{time},{sign * value},{field},a\n" for time, value in zip(ISO, VALUES, strict=True))

    table = read(f"{section('up', 1)}\n{section('down', -1)}".encode(), CSV)
    assert choose_fields(table, Limits()) == (["up", "down"], ["_time", "host"])
    assert table.numbers(["up", "down"])[0].tolist() == [[value, -value] for value in VALUES]


def parquet(coding=None, **columns):
    pq.write_table(pa.table(columns), file := io.BytesIO(), use_dictionary=not coding, column_encoding=coding)
    return file.getvalue()


def test_parquet():
    body = parquet(
        at=[datetime.fromtimestamp(time, UTC) for time in TIMES[:2]],
        id=[2**60, 2**60 + 1],
        tags=[{"host": "a", "load": 1}, {"host": None, "load": None}],
        price=[Decimal("1.25"), None],
        gaps=[np.nan, 2.5],
        up=[True, False],
        many=[[1], [2]],
    )
    table = read(body, PARQUET)
    fields = choose_fields(table, Limits(), exclude=["id"]).fields
    assert fields == ["tags.load", "price", "gaps"]
    assert_array_equal(table.numbers(fields)[0], [[1, 1.25, np.nan], [np.nan, np.nan, 2.5]])
    assert read_times(table, "at", {}).tolist() == TIMES[:2]
    assert read_keys(table, ["id", "tags.host"], Limits(), {})[0] == f"{2**60},a"
    with pytest.raises(Unreadable, match="Parquet"):
        read(body[:-20], PARQUET)


def test_parquet_as_spark_and_pandas_write_it():
    moments = pa.array([time * 10**9 for time in TIMES], pa.timestamp("ns"))
    columns = {
        "at": moments,
        "host": [b"web-1"] * 100,
        "v": VALUES,
        "__index_level_0__": [at * 37 % 50 for at in range(100)],
    }
    pq.write_table(pa.table(columns), file := io.BytesIO(), use_deprecated_int96_timestamps=True, store_schema=False)
    table = read(file.getvalue(), PARQUET)
    assert read_times(table, "at", {}, "Asia/Tokyo").tolist() == TIMES
    assert set(read_keys(table, ["host"], Limits(), {})) == {"web-1"}
    assert choose_fields(table, Limits()).fields == ["v"]


def test_parquet_is_held_to_the_limits_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(pq, "ParquetFile", None)
    with pytest.raises(TooLarge, match="AMISS_MAX_RECORDS"):
        read(parquet(a=np.zeros(1_000_001)), PARQUET)
    with pytest.raises(TooLarge, match="AMISS_MAX_BODY_BYTES"):
        read(parquet(a=["x" * 100_000]), PARQUET, Limits(body_bytes=50_000))


@pytest.mark.parametrize("coding", [None, "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_a_parquet_files_text_counts_once_for_each_row(coding):
    body = parquet(coding, a=["x" * 1000] * 100)
    assert read(body, PARQUET).cells("a") == ["x" * 1000] * 100
    with pytest.raises(TooLarge, match="AMISS_MAX_BODY_BYTES"):
        read(body, PARQUET, Limits(body_bytes=50_000))


def workbook(**sheets):
    """Each sheet is its cells by reference. A datetime is a styled serial day, and a Decimal a styled percentage."""

    def cell(place, value):
        if isinstance(value, datetime):
            return f'<c r="{place}" s="1"><v>{value.timestamp() / 86_400 + 25_569}</v></c>'
        if isinstance(value, Decimal):
            return f'<c r="{place}" s="2"><f>1/2</f><v>{value / 100}</v></c>'
        text = f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return text if isinstance(value, str) else f'<c r="{place}"><v>{value}</v></c>'

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
            "</Relationships>",
        )
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>')
        links = "".join(
            f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        book.writestr(
            "xl/styles.xml",
            '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="10"/></cellXfs></styleSheet>',
        )
        for name, cells in sheets.items():
            rows = "".join(f"<row>{cell(*each)}</row>" for each in cells.items())
            book.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    return file.getvalue()


def test_a_workbooks_largest_sheet_is_read_unless_another_is_named():
    cells = {"B2": "Größen", "B4": "when", "C4": "weight"}
    for row, (time, value) in enumerate(PAIRS, 5):
        cells |= {f"B{row}": datetime.fromtimestamp(time, UTC), f"C{row}": value}
    body = workbook(Notes={"A1": "pages", "A2": 3}, Data=cells)
    table = read(body, WORKBOOK)
    assert (list(table.names), table.column("weight").values.tolist()) == (["when", "weight"], VALUES)
    assert read_times(table, "when", {}).tolist() == TIMES
    assert "'Data'" in table.warnings[0]
    assert read(body, WORKBOOK, sheet="notes").cells("pages") == ["3"]
    with pytest.raises(Unusable, match="'Notes', 'Data'"):
        read(body, WORKBOOK, sheet="absent")
    with pytest.raises(Unreadable, match="workbook is damaged or cut short"):
        read(body[:-40], WORKBOOK)


@pytest.mark.parametrize(
    "cells",
    [{"A1": "x" * 500_000}, {"A1": "a", "XFD1048576": 1}, {"A1": "a", "Z99": 1}],
    ids=["long", "far apart", "many cells"],
)
def test_a_workbook_that_unpacks_past_the_limits_is_refused(cells):
    with pytest.raises(TooLarge, match="AMISS_MAX_BODY_BYTES"):
        read(workbook(Data=cells), WORKBOOK, Limits(body_bytes=100_000, values=1000))
