"""Requests that are small to send and huge to unpack are refused, by a service with little memory to spare."""

import gzip
import io
import resource
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests

from amiss.records.formats import CSV, PARQUET, WORKBOOK
from amiss.settings import MIB
from tests.records.test_exports import workbook
from tests.support.client import Client
from tests.support.otlp import DELTA, attributes, export, metric, point
from tests.support.otlp import resource as source
from tests.support.processes import Amiss, eventually

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can cap another process's memory")
PROTOBUF, JSON = "application/x-protobuf", "application/json"
LONG = "x" * 200_000


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Its worker is killed past 20 seconds of the processor's time in all, and cannot grow by more than 500 MiB."""
    with Amiss(tmp_path_factory.mktemp("capped"), 1, AMISS_MAX_READ_SECONDS=1) as amiss:
        (worker,), api = eventually(amiss.workers), Client(amiss.url)
        api.post("/v1/records/read", data=parquet(pa.array([1.0])), type=PARQUET)  # Arrow reserves room as it loads.
        api.put("/v1/streams/s", {})
        caps = {
            resource.RLIMIT_AS: worker.memory_info().vms + 500 * MIB,
            resource.RLIMIT_CPU: int(sum(worker.cpu_times()[:2])) + 20,
        }
        for limit, cap in caps.items():
            resource.prlimit(worker.pid, limit, (cap, cap))
        yield api
        assert amiss.workers() == [worker]


def parquet(chunk, repeats=1):
    table = pa.table({"a": pa.chunked_array([chunk] * repeats)})
    pq.write_table(table, file := io.BytesIO(), compression="zstd", write_statistics=False)
    return file.getvalue()


def gauges(count, **more):
    return metric("m", "gauge", *(point(1, {"n": number}, as_int=1) | more for number in range(count)))


EXPORTS = {
    "attributes of one name": lambda: source(gauges(1, attributes=[attributes({"a": n})[0] for n in range(4000)])),
    "points under a long attribute": lambda: source(gauges(20_000), labels={"a": LONG}),
    "quantiles under a long attribute": lambda: source(
        metric("m", "summary", *[point(1, quantile_values=[{"quantile": n / 100} for n in range(100)])] * 20),
        labels={"a": LONG},
    ),
}


def post_export(api, body, media_type):
    headers = {"Content-Type": media_type, "Content-Encoding": "gzip"}
    return requests.post(f"{api.url}/v1/streams/s/otlp/v1/metrics", gzip.compress(body, 1), headers=headers)


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("media_type", [PROTOBUF, JSON])
def test_otlp(capped, kind, media_type):
    reply = post_export(capped, export(EXPORTS[kind](), as_json=media_type == JSON), media_type)
    assert (reply.status_code, b"attributes" in reply.content) == (413, True)


def test_otlp_buckets_that_take_a_byte_each(capped):
    one = point(1, positive={"bucket_counts": [0] * 4000}, scale=10)
    body = export(source(metric("m", "exponential_histogram", *[one] * 100, temporality=DELTA))) * 150
    assert post_export(capped, body, PROTOBUF).status_code == 413


@pytest.mark.parametrize("kind", [pa.binary(len(LONG)), pa.json_(), pa.string()], ids=str)
def test_parquet_whose_rows_share_one_long_value(capped, kind):
    one_row = parquet(pa.array([LONG] * 100, kind), 10)
    assert len(one_row) < 2000
    assert "AMISS_MAX_BODY_BYTES" in capped.refusal(413, "POST", "/v1/records/read", data=one_row, type=PARQUET)


def test_workbooks_with_a_cell_far_from_the_rest(capped):
    body = workbook(Data={"A1": "a", "S1000000": 1})
    with ThreadPoolExecutor(6) as pool:
        said = pool.map(lambda _: capped.refusal(413, "POST", "/v1/records/read", data=body, type=WORKBOOK), range(6))
        assert all("far from the table" in each for each in said)


def test_a_body_that_is_slow_to_read(capped):
    body = {"data": gzip.compress(b"a,b\n1,2\n" + b",\n" * 30 * MIB, 1), "headers": {"Content-Encoding": "gzip"}}
    assert "AMISS_MAX_READ_SECONDS" in capped.refusal(413, "POST", "/v1/records/read", type=CSV, **body)
