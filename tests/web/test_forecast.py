"""Forecasts and limits over HTTP."""

import pytest

from amiss.records.times import iso_seconds
from tests.support.streams import START

DAY = 86_400


def test_a_filling_disk_is_forecast_warned_of_scraped_and_paged(api, stream):
    scope = stream.rpartition("/")[2]
    api.put(
        stream, {"key_field": "host", "time_field": "time", "ceiling": 0.9, "unit": "ratio", "scope": scope}, status=201
    )
    records = [{"host": "a", "time": START + 600 * step, "used": 0.3 + 0.1 * step / 144} for step in range(7 * 144)]
    api.post(f"{stream}/records", records[: 4 * 144])
    (warning,) = (each for each in api.get(f"{stream}/alerts", state="open")["alerts"] if each["kind"] == "forecast")
    assert iso_seconds(warning["reaches_at"]) == pytest.approx(START + 6 * DAY, abs=3600)

    forecast = api.get(f"{stream}/forecast", key="a", horizon="2 days")
    used = forecast["fields"]["used"]
    assert (len(forecast["times"]), used["ceiling"], used["reaches_at"]) == (288, 0.9, warning["reaches_at"])
    assert used["expected"][-1] == pytest.approx(0.9, abs=0.005)
    (line,) = (
        each
        for each in api.send("GET", f"{stream}/metrics").text.splitlines()
        if each.startswith("amiss_seconds_to_limit")
    )
    assert float(line.split()[-1]) == pytest.approx(2 * DAY, abs=3600)

    api.post(f"{stream}/records", records[4 * 144 :])
    (passed,) = (each for each in api.get(f"{stream}/alerts", state="open")["alerts"] if each["kind"] == "limit")
    assert api.get(f"{stream}/alerts/{passed['id']}")["records"]
    incident = api.get(f"/v1/incidents/{passed['incident']}")
    assert (incident["page"], "used is 99.9%, above its ceiling of 90%" in incident["text"]) == (True, True)

    api.get(f"{stream}/forecast", key="b", status=404)
    for name, value in (("horizon", 14 * DAY + 1), ("horizon", 0), ("level", 1)):
        assert name in api.get(f"{stream}/forecast", key="a", status=422, **{name: value})["detail"]
