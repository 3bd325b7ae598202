"""The console's first page: the incidents of all streams, one of them in full, and the weekly review."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.backtests import START
from tests.support.browsing import MARKUP, fits_a_phone
from tests.support.hosts import Hosts

ONSET = START + 60 * 301


@pytest.fixture
def slow_database(api, name):
    """A deploy, then a database, and a minute later a service in another stream. Gives the incident."""
    runbook = {"runbook_url": "https://example.org/{key}", "dashboard": "javascript:alert(1)"}
    database = Hosts(api, f"{name}-db", ["db-1", "db-2"], ["latency"], scope=name, unit="seconds", annotations=runbook)
    web = Hosts(api, f"{name}-web", [MARKUP, "calm"], scope=name)
    api.post("/v1/events", {"text": f"Deployed {MARKUP}", "time": ONSET - 180, "scope": name}, status=201)
    database.feed(4, {"db-1": {"latency": 900}})
    web.feed(1)
    web.feed(3, {MARKUP: {"cpu": 90}})
    (incident,) = api.get("/v1/incidents", scope=name)["incidents"]
    return incident


def test_the_console_opens_on_what_pages_with_its_suspects_events_and_timeline(
    page, card, painted, api, name, slow_database
):
    page.goto(f"{api.url}/#/?scope={name}")
    expect(card("Paging now").locator(".incident")).to_have_text([re.compile("Paging.*latency is 15 min.*2 alerts")])
    expect(page.locator(".headline")).to_contain_text("db-1")
    expect(page.locator(".cause")).to_have_text(f"Deployed {MARKUP}, 3 min before it began")
    expect(page.get_by_role("link", name="Runbook")).to_have_attribute("href", "https://example.org/db-1")
    expect(page.get_by_text("dashboard: javascript:alert(1)").get_by_role("link")).to_have_count(0)
    expect(page.locator("figure h3 a")).to_have_text(["db-1", MARKUP])
    expect(page.locator("figure .readout").first).to_contain_text(re.compile(r"15 min, expected 4[\d.]+ s"))
    for chart in page.locator("figure").all():
        for colour in ("flag", "event"):
            painted(chart, colour)
    steps = card("Timeline").get_by_role("listitem")
    expect(steps).to_have_text([re.compile(each) for each in ("Deployed.*−3 min", "db-1", "It paged", r"cpu\+60 s")])
    assert page.locator("main img").count() == 0

    assert fits_a_phone(page)
    expect(page.locator(".headline")).to_be_hidden()
    card("Paging now").locator(".incident a").click()
    expect(page.locator(".headline")).to_be_in_viewport()
    assert fits_a_phone(page)
    page.get_by_role("link", name="All incidents").click()
    expect(card("Paging now")).to_be_visible()


def test_an_incident_that_does_not_page_is_kept_apart_and_says_why(page, card, api, name):
    Hosts(api, name, ["queue"], page="never").feed(3, {"queue": {"cpu": 90}})
    page.goto(f"{api.url}/#/incidents?scope={name}")
    expect(card("Paging now")).to_contain_text("Nothing is paging.")
    expect(card("Open, but not paging")).to_contain_text("cpu is 90")
    expect(page.locator(".wide")).to_contain_text("It does not page, because")
    page.goto(f"{api.url}/#/incidents/{'0' * 31}")
    expect(page.locator(".wide")).to_have_text(
        "This incident is no longer kept, or its link is wrong.", use_inner_text=True
    )


def test_of_200_alerts_the_worst_comes_first_and_all_get_the_verdict_though_one_is_clicked(page, card, api, name):
    names = [f"h{number:03}" for number in range(200)]
    stream = Hosts(api, name, names, min_change=8)
    stream.feed(4, {each: {"cpu": 900 if each == "h170" else 62} for each in names})
    (incident,) = api.get("/v1/incidents", scope=name)["incidents"]
    page.goto(stream.address(incident=incident["id"]))
    expect(card("Alerts").locator("header")).to_contain_text(f"200 alerts, {incident['critical_count']} critical")
    expect(card("Alerts").locator(".name").first).to_have_text("h170")
    expect(card("Timeline")).to_contain_text("This leaves out 170 lesser alerts.")
    page.get_by_role("button", name="Noise").click()
    card("Alerts").locator(".alert").first.click()
    expect(card("Open incidents")).to_contain_text("No alert is open.")
    assert [alert["verdict"] for alert in stream.get("/alerts", limit=500)["alerts"]] == ["noise"] * 200


def test_the_review_counts_a_week_and_leads_to_the_keys_that_alert(page, card, api, name, slow_database):
    api.call("PATCH", f"/v1/incidents/{slow_database['id']}", {"verdict": "real"})
    page.goto(f"{api.url}/#/review?scope={name}&until={ONSET + 3600}")
    expect(card("Streams").locator("tbody tr").first.locator("td")).to_have_text([f"{name}-db", "1 of 7", *"111000"])
    expect(card("Pages")).to_contain_text("marked real")
    expect(card("Keys that alert most").get_by_role("link")).to_have_count(2)
    assert fits_a_phone(page)
    page.get_by_role("link", name="Week before").click()
    expect(card("Pages")).to_contain_text("Nothing paged.")
    page.get_by_role("link", name="Week after").click()
    card("Keys that alert most").get_by_role("link", name="db-1").click()
    expect(page.get_by_role("img", name="Chart of latency")).to_be_visible()


def test_a_finger_zooms_all_the_suspects_and_the_address_keeps_that(page, api, slow_database):
    page.set_viewport_size({"width": 390, "height": 900})
    page.goto(f"{api.url}/#/incidents/{slow_database['id']}")
    times = page.locator("figure .when")
    expect(times).to_have_text(["2023-11-15 12:17:20"] * 2)
    box, screen = page.locator(".u-over").first.bounding_box(), page.context.new_cdp_session(page)
    for kind, shares in [("touchStart", [0.2]), ("touchMove", [0.4]), ("touchMove", [0.6]), ("touchEnd", [])]:
        points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 20} for share in shares]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page).to_have_url(re.compile("since=.*until="))
    page.reload()
    expect(times).to_have_text([re.compile("2023-11-15 1(1:5|2:00)")] * 2)


def test_dragging_over_a_chart_finds_what_else_changed_though_it_did_not_alert(page, card, api, name, slow_database):
    cache = Hosts(api, f"{name}-cache", ["steady", "shifted"], scope=name, min_change=100)
    assert cache.feed(4, {"shifted": {"cpu": 75}}) == []
    page.goto(f"{api.url}/#/incidents/{slow_database['id']}")
    expect(page.locator("figure .when").first).to_be_visible()
    chart = page.locator(".u-over").first
    width = chart.bounding_box()["width"]
    chart.drag_to(
        chart, source_position={"x": 0.92 * width, "y": 30}, target_position={"x": width - 1, "y": 30}, steps=5
    )
    changes = card("What else changed").get_by_role("link")
    expect(changes.first).to_contain_text(re.compile("db-1.*latency was 15 min"))
    page.get_by_role("button", name="Show all").click()
    expect(changes).to_have_count(0)
    page.get_by_role("button", name="What else changed?").click()
    expect(changes.first).to_be_in_viewport()
    changes.filter(has_text=re.compile("shifted.*cpu was 75, expected")).click()
    expect(card("shifted").get_by_role("img", name="Chart of cpu")).to_be_visible()
