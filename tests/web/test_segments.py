import numpy as np
import pytest

from tests.support.models import rng

USUAL = {"/search": 20, "/export": 2000}


@pytest.fixture(scope="module")
def requests():
    routes = ["/search"] * 300 + ["/export"] * 100 + ["/rare"] * 5
    values = rng().normal(1, 0.1, (len(routes), 2)) * [[USUAL.get(route, 200)] for route in routes]
    return [{"route": route, "ms": ms, "kb": kb} for route, (ms, kb) in zip(routes, values.tolist(), strict=True)]


def train(api, model, requests, **options):
    return api.post(f"{model}/train", requests, by="route", family="normal", **options)


def test_a_record_is_judged_and_explained_by_its_own_segment(api, model, requests):
    trained = train(api, model, requests)
    assert (trained["by"], trained["fields"], trained["ignored_fields"]) == (["route"], ["ms", "kb"], [])
    assert [segment["key"] for segment in trained["segments"]] == ["/export", "/search"]
    assert "'/rare'" in trained["warnings"][0]
    slow = {"ms": 2000, "kb": 20}
    records = [{"route": "/search", **slow}, {"route": "/export", **slow}, {"route": "/export", "ms": 2000, "kb": 2000}]
    records += [{"route": "/rare", **slow}, {"route": "/new", **slow}, slow]
    reply = api.post(f"{model}/score", records, explain=True)
    assert reply["flags"][:3] == [True, True, False]
    assert [each["fields"][0]["name"] for each in reply["explanations"][:2]] == ["ms", "kb"]
    assert reply["pooled"] == [3, 4]
    export, search = (segment["threshold"] for segment in trained["segments"])
    assert reply["thresholds"] == [search, export, export, trained["threshold"], trained["threshold"], None]
    assert "'route' is missing" in reply["errors"][0]["message"]
    assert api.post(f"{model}/score", [slow], partial=True)["pooled"] == [0]
    assert api.post(f"{model}/score", [{"route": "/search", "ms": 2000}, *records], partial=True)["flags"][0]
    assert api.post(f"{model}/score", records[0])["scores"] == pytest.approx(reply["scores"][:1])
    as_csv = api.post(f"{model}/score", data="kb,Route,ms\n20,/search,2000\n20,/export,2000\n", type="text/csv")
    assert as_csv["scores"] == reply["scores"][:2]
    assert api.post(f"{model}/score", [["/export", 2000, 2000]], fields="route,ms,kb")["flags"] == [False]
    assert "option fields" in api.refusal(422, "POST", f"{model}/score", [["/export", 2000, 2000]])


def test_segments_are_exported_given_another_rate_and_rolled_back(api, model, requests):
    exported = train(api, model, requests)
    before = api.post(f"{model}/score", requests)
    assert exported["format"] == 2
    api.put(f"{model}-copy", api.get(model))
    assert api.post(f"{model}-copy/score", requests)["scores"] == before["scores"]
    changed = api.call("PATCH", model, {"false_alarm_rate": 0.2})
    assert {segment["false_alarm_rate"] for segment in changed["segments"]} == {0.2}
    flags = api.post(f"{model}/score", requests)["flags"]
    assert 0.12 < np.mean(flags[:300]) < 0.28
    assert api.post(f"{model}/score", requests, version=1, false_alarm_rate=0.2)["flags"] == flags
    api.call("PATCH", model, {"active": 1})
    assert api.post(f"{model}/score", requests) == before
    assert api.get(f"{model}/versions")["versions"][0]["segments"] == 2


def test_several_fields_make_a_key_and_a_number_may_be_one(api, model, requests):
    coded = [record | {"status": 200} for record in requests]
    trained = api.post(f"{model}/train", coded, by="route,status", family="normal")
    assert [segment["key"] for segment in trained["segments"]] == ["/export,200", "/search,200"]
    assert api.post(f"{model}/score", data="route,status,ms,kb\n/search,200,20,20", type="text/csv")["pooled"] == []


def test_training_suggests_a_field_of_text_that_would_explain_much(api, model, requests):
    records = [record | {"zone": "ab"[index % 2], "trace": f"t{index}x"} for index, record in enumerate(requests)]

    def suggested(**options):
        warnings = api.post(f"{model}/train", records, family="normal", **options)["warnings"]
        return [warning.split()[0] for warning in warnings if "`by`" in warning]

    assert suggested() == suggested(by="zone") == ["'route'"]
    assert suggested(by="route") == suggested(exclude="route") == []


def test_what_segments_cannot_do_is_refused(api, model, name, stream, requests):
    assert "by names 'path'" in api.refusal(422, "POST", f"{model}/train", requests, by="path")
    many = {"fields": ["route", "ms"], "records": [[f"r{index % 1001}", index % 7] for index in range(50_050)]}
    assert "AMISS_MAX_SEGMENTS" in api.refusal(413, "POST", f"{model}/train", many, by="route")
    train(api, model, requests)
    assert "responsibilities" in api.refusal(422, "POST", f"{model}/score", requests, responsibilities=True)
    assert "`by`" in api.refusal(422, "PUT", stream, {"model": name})
    api.post(f"{model}/train", requests, family="normal")
    api.put(stream, {"model": name})
    assert "segments" in api.refusal(409, "PATCH", model, {"active": 1})
    assert "segments" in api.refusal(409, "POST", f"{model}/train", requests, by="route", family="normal")
