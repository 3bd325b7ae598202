import datetime
import decimal
import json
import pickle

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from amiss_client import Client, Problem, Unreachable, batches
from amiss_client.replies import Drift
from tests.support.processes import free_port

NORMAL = np.random.default_rng(0).normal([120, 4000], [5, 300], (400, 2))
FIELDS = ["ms", "bytes"]


@pytest.fixture(scope="module")
def trained(api):
    api.post("/v1/models/for-the-client/train", {"fields": FIELDS, "records": NORMAL.tolist(), "family": "normal"})
    return "for-the-client"


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "VALUES_A_REQUEST", 20)


def test_a_model_from_training_to_deletion(connect, service, name):
    amiss, progress = connect(service.url + "/"), []
    frame = pd.DataFrame(NORMAL, columns=FIELDS).assign(other=NORMAL[::-1, 0])
    model = amiss.train(name, frame, fields=FIELDS, family="normal", on_progress=progress.append)
    assert (model["fields"], model["version"], progress[-1]) == (FIELDS, 1, 1)
    assert model["parameters"]["mean"] == pytest.approx(NORMAL.mean(axis=0))
    slow = amiss.score_one(name, {"ms": 190, "bytes": 4000}, explain=True)
    assert (slow["flag"], slow["fields"][0]["name"]) == (True, "ms")
    assert amiss.import_model(name, amiss.get_model(name))["version"] == 2
    assert amiss.score_one(name, [120, 4000])["version"] == 2
    amiss.activate(name, 1)
    assert amiss.score_one(name, frame.iloc[0])["version"] == 1
    assert name in [each["name"] for each in amiss.models()]
    assert amiss.delete_model(name) is None
    assert name not in [each["name"] for each in amiss.models()]


def test_segments_and_drift(amiss, api, name, small_batches):
    frame = pd.DataFrame({"route": ["/a", "/b"] * 400, "ms": np.tile(NORMAL[:, 0], 2) * ([1, 10] * 400)})
    assert amiss.train(name, frame, by="route", family="normal")["by"] == ["route"]
    records = [{"route": route, "ms": 1200} for route in ["/a", "/b", "/new"] * 8]
    reply = amiss.score(name, records)
    assert reply == api.post(f"/v1/models/{name}/score", records)
    assert (reply["flags"][:2], reply["pooled"]) == ([True, False], list(range(2, 24, 3)))
    assert amiss.score_one(name, records[2])["pooled"]
    assert amiss.drift(name).keys() >= Drift.__required_keys__


def test_every_form_of_records_scores_alike(service, api, trained):
    rows = np.array([[121, 3900], [190, 4000], [np.nan, 4100]])
    dicts = [dict(zip(FIELDS, row, strict=True)) for row in rows.tolist()]
    frame = pd.DataFrame(dicts)[FIELDS[::-1]]
    forms = [
        rows,
        rows.astype(np.float32),
        rows.astype(np.longdouble),
        np.ma.masked_invalid(rows),
        list(rows),
        dicts,
        iter(dicts),
        [{name: np.float32(value) for name, value in each.items()} for each in dicts],
        [{name: decimal.Decimal(value) if value == value else None for name, value in each.items()} for each in dicts],
        dict(zip(FIELDS, rows.T, strict=True)),
        frame,
        frame.convert_dtypes().assign(when=[pd.NaT, pd.Timestamp(0), pd.NaT]),
        frame.to_records(index=False),
        pd.DataFrame(rows),
        pa.Table.from_pandas(frame),
    ]
    expected = api.post(f"/v1/models/{trained}/score?partial=true", [[121, 3900], [190, 4000], [None, 4100]])
    assert expected["partial"] == [2]
    with Client(service.url) as amiss:
        for form in forms:
            assert amiss.score(trained, form, partial=True) == expected, form
        assert amiss.score(trained, dicts[0])["scores"] == expected["scores"][:1]
        assert amiss.score(trained, [[np.inf, 1], [1, 1]], partial=True)["errors"][0]["index"] == 0
        with pytest.raises(TypeError, match="not str"):
            amiss.score(trained, "records.csv")


def test_a_frame_keeps_its_times_and_whole_keys_and_not_its_row_numbers(service, name):
    times = pd.date_range("2026-03-25 14:00", periods=2, freq="min", tz="Europe/Berlin")
    with Client(service.url) as amiss:
        amiss.put_stream(name, key_field="host", time_field="time")
        amiss.feed(name, pd.DataFrame({"host": 17, "ms": [1.5, 2.5]}, index=times))
        amiss.feed(name, {"host": 18, "ms": 1, "time": datetime.datetime(2026, 3, 25, 9, tzinfo=datetime.UTC)})
        amiss.feed(name, {"host": [19], "ms": [1], "time": np.array(["2026-03-25T08:00"], "datetime64[ns]")})
        keys = amiss.request("GET", f"/v1/streams/{name}/keys")["keys"]
        assert [(key["key"], key["last_time"][11:16]) for key in keys] == [
            ("17", "13:01"),
            ("18", "09:00"),
            ("19", "08:00"),
        ]
        shuffled = pd.Series(NORMAL[:, 0], name="ms").rename_axis("row").sample(frac=1, random_state=0)
        assert amiss.train(name, shuffled, family="normal")["fields"] == ["ms"]


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("bad", [[3, 34], range(10), [*range(10, 30), 44]], ids=["some", "the first batch", "two"])
def test_batches_give_the_reply_of_one_request(amiss, api, network, trained, bad):
    records = NORMAL[:45].tolist()
    for index in (0, 10, 32):
        records[index][0] = 190
    records[41][1] = None
    for index in bad:
        records[index][0] = "slow"
    options = {"explain": True, "partial": True, "responsibilities": True}
    whole = api.post(f"/v1/models/{trained}/score", {"records": records, **options})
    joined = amiss.score(trained, records, **options)
    assert json.loads(json.dumps(joined), parse_float=lambda text: pytest.approx(float(text))) == whole
    assert len(network.requests) >= 5


@pytest.mark.usefixtures("small_batches")
def test_one_version_scores_every_batch(amiss, api, network, trained, name):
    api.put(f"/v1/models/{name}", export := api.get(f"/v1/models/{trained}"))

    def replace_the_model(request, forward):
        response = forward(request)
        api.put(f"/v1/models/{name}", export | {"parameters": export["parameters"] | {"mean": [0, 0]}})
        return response

    network.fault = replace_the_model
    assert max(amiss.score(name, NORMAL[:20])["scores"]) < 20


def test_a_413_halves_the_batches(amiss, network, trained):
    whole = amiss.score(trained, NORMAL)
    network.fault = lambda request, forward: httpx.Response(413) if len(request.content) > 5000 else forward(request)
    assert amiss.score(trained, NORMAL)["scores"] == pytest.approx(whole["scores"])
    network.fault = lambda request, forward: httpx.Response(413, html="<h1>Too large</h1>")
    with pytest.raises(Problem, match=r"413 that is not from Amiss.*Too large"):
        amiss.score(trained, NORMAL)


@pytest.mark.usefixtures("small_batches")
def test_lost_replies_teach_a_stream_nothing_twice(amiss, network, name):
    amiss.put_stream(name, warm_up=50)
    network.lose_replies(0, 2, 3)
    fed = amiss.feed(name, np.append(NORMAL[:110, 0], 900), idempotency_key="monday")
    assert (len(fed["flags"]), fed["warming_up"], [alert["index"] for alert in fed["alerts"]]) == (111, 50, [110])
    assert amiss.feed(name, np.append(NORMAL[:110, 0], 900), idempotency_key="monday") == fed
    assert amiss.get_stream(name)["records"] == 111
    (alert,) = amiss.alerts(name, state="open")
    assert amiss.give_verdict(name, alert["id"], "noise")["state"] == "closed"
    assert amiss.alerts(name, state="open") == []


@pytest.mark.usefixtures("small_batches")
def test_a_feed_that_fails_says_how_far_it_came(amiss, network, name):
    amiss.put_stream(name)
    network.lose_replies(*range(2, 99))
    with pytest.raises(Unreachable, match="took the first 40 of the 100 records") as raised:
        amiss.feed(name, NORMAL[:100, 0])
    assert (raised.value.fed, len(network.requests)) == (40, 1 + 2 + 5)


def test_training_is_sent_again_only_if_it_cannot_have_arrived(amiss, network, name):
    network.lose_replies(0)
    with pytest.raises(Unreachable, match="may have taken effect"):
        amiss.train(name + "-lost", NORMAL, family="normal")
    assert len(network.requests) == 1

    def refuse_twice(request, forward):
        if len(network.requests) == 2:
            raise httpx.ConnectError("refused")
        return httpx.Response(429, headers={"Retry-After": "0"}) if len(network.requests) == 3 else forward(request)

    network.fault = refuse_twice
    assert amiss.train(name, NORMAL, family="normal")["version"] == 1


def test_refusals_come_in_the_words_of_the_service(amiss, api, network, trained, name):
    with pytest.raises(Problem) as raised:
        amiss.score(trained, {"latency": 1})
    said = api.refusal(422, "POST", f"/v1/models/{trained}/score", [{"latency": 1}])
    problem = pickle.loads(pickle.dumps(raised.value))  # as when it leaves a process pool
    assert (str(problem), problem.status, bool(problem.request_id), len(network.requests)) == (said, 422, True, 1)
    with pytest.raises(Problem, match="threshold contradicts clusters"):  # found only inside the job
        amiss.cluster(NORMAL, threshold=1, clusters=2)
    with pytest.raises(Problem, match="no records"):
        amiss.score(trained, [])
    with pytest.raises(ValueError, match="is no name"):
        amiss.delete_model(f"{trained}/versions/1")


def test_a_service_that_is_away_is_named_without_its_password(connect):
    port = free_port()
    with pytest.raises(Unreachable, match=f"Amiss at 127.0.0.1:{port}: ") as raised:
        connect(f"http://me:secret@127.0.0.1:{port}", retries=1).models()
    assert "secret" not in str(raised.value)


def test_the_key_comes_from_the_environment(connect, service, network, monkeypatch):
    monkeypatch.setenv("AMISS_API_KEY", "k3y\n")
    connect(service.url, transport=network).request("GET", "/health")
    assert network.requests[0].headers["Authorization"] == "Bearer k3y"


def test_lists_follow_their_pages(amiss, network, name):
    for suffix in "abc":
        amiss.put_stream(name + suffix)
    whole = amiss.streams()

    def halve_the_pages(request, forward):
        request.url = request.url.copy_set_param("limit", len(whole) // 2)
        return forward(request)

    network.fault = halve_the_pages
    assert [each["name"] for each in amiss.streams()] == [each["name"] for each in whole]
