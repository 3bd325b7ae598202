"""What the person who was paged does in the console: incidents, alerts, verdicts, settings and quiet times."""

import json
import re
import time
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.backtests import START
from tests.support.browsing import MARKUP, fits_a_phone
from tests.support.hosts import Hosts
from tests.support.processes import eventually
from tests.support.remote_write import MEDIA_TYPE, body, series


@pytest.fixture
def hosts(api, name):
    return lambda *given, **settings: Hosts(api, name, *given, **settings)


def test_an_open_alert_comes_first_and_tells_what_is_wrong_now(page, card, painted, hosts):
    stream = hosts(["calm", MARKUP], labels={"team": MARKUP})
    (alert,) = stream.feed(3, {MARKUP: {"cpu": 303}})
    stream.feed(1, {MARKUP: {"cpu": 113}})
    page.goto(stream.address())
    expect(card("Open incidents")).to_contain_text(re.compile(r"cpu is 113, expected 4[\d.]+ to 5"))
    expect(card("Open incidents")).to_contain_text(stream.get(f"/alerts/{alert['id']}")["severity"].title())
    expect(card("Open incidents")).to_contain_text("2023-11-15 12:14:20")  # In the browser's zone.
    expect(card("Alert on")).to_contain_text(re.compile(r"Now.*cpu is 113.*Opened.*cpu was 303"))
    expect(page.get_by_role("list", name="Labels")).to_have_text(f"team={MARKUP}")
    chart = page.get_by_role("img", name="Chart of cpu")
    painted(chart, "accent")
    painted(chart, "flag")
    page.emulate_media(color_scheme="dark")
    painted(chart, "accent")
    assert page.locator("main img").count() == 0
    assert fits_a_phone(page)

    stream.feed(1, {MARKUP: {"cpu": 50}})
    expect(card("Open incidents")).to_contain_text(re.compile("back in range.*cpu is 50,"))
    stream.feed(60)
    expect(card("Open incidents")).to_contain_text("No alert is open.")
    expect(card("Closed alerts")).to_contain_text(re.compile("lasted 3 min.*Recovered.*cpu was 303"))


def test_a_link_opens_an_old_alert_and_a_range_of_time_can_be_chosen(page, card, painted, hosts):
    stream = hosts("a")
    (alert,) = stream.feed(5, {"a": {"cpu": 303}})
    stream.feed(3000)
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(stream.address(alert=alert["id"]))
    readout = page.locator("figure", has_text="cpu").locator(".readout")
    expect(readout).to_contain_text("2023-11-15 12:14:20303 expected")
    expect(page.get_by_role("heading", name="Alert on a")).to_be_in_viewport()
    page.get_by_role("link", name="7d").click()
    expect(readout).to_contain_text("2023-11-17")
    painted(page.get_by_role("img", name="Chart of cpu"), "flag")

    page.get_by_role("button", name="From, to").click()
    assert fits_a_phone(page)
    page.get_by_label("From", exact=True).fill("2023-11-16T01:00")
    page.get_by_label("To", exact=True).fill("2023-11-16T09:00")
    page.keyboard.press("Enter")
    page.reload()
    expect(readout).to_contain_text(re.compile("2023-11-16 0[5-8]:"))
    expect(card("Closed alerts")).to_contain_text("None.")
    page.goto(stream.address(key="a", alert="0" * len(alert["id"])))
    expect(page.get_by_text("This alert is no longer kept")).to_be_visible()
    expect(readout).to_contain_text("2023-11-17")


def test_a_streams_incident_lists_its_worst_alerts_and_leads_to_them_all(page, card, hosts):
    names = [f"h{number:02}" for number in range(25)]
    stream = hosts(names)
    stream.feed(3, {name: {"cpu": 900 if name == "h07" else 90} for name in names})
    page.goto(stream.address())
    expect(card("Open incidents").locator(".incident")).to_have_count(1)
    expect(card("Open incidents").locator(".name").first).to_have_text("h07")
    page.get_by_role("link", name="See all 25").click()
    page.get_by_role("button", name="Noise").click()
    expect(page.get_by_role("button", name="Noise")).to_have_attribute("aria-pressed", "true")
    page.goto(stream.address())
    expect(card("Open incidents")).to_contain_text("No alert is open.")
    page.get_by_label("By incident").check()
    expect(card("Closed alerts")).to_contain_text("25 alerts")


def test_a_link_to_an_alert_that_is_gone_shows_only_that(page, hosts):
    stream = hosts("ab")
    (alert,) = stream.feed(3, {"b": {"cpu": 90}})
    page.goto(stream.address(alert="0" * len(alert["id"])))
    expect(page.locator(".wide")).to_have_text(
        "Alert This alert is no longer kept, or its link is wrong.", use_inner_text=True
    )


def test_a_host_that_has_stopped_sending_is_not_back_in_range(page, card, hosts):
    stream = hosts(["gone", "there"])
    (alert,) = stream.feed(3, {"gone": {"cpu": 90}})
    stream.feed(1, {"gone": {"cpu": 50}})
    page.goto(stream.address(alert=alert["id"]))
    expect(card("Alert on")).to_contain_text("Back in range")
    stream.hosts = ["there"]
    stream.feed(10)
    expect(card("Alert on")).to_contain_text("Not heard from since 2023-11-15 12:17:20")
    expect(card("Open incidents")).to_contain_text("not heard from since 2023-11-15 12:17:20")
    expect(page.get_by_text("back in range")).to_have_count(0)


def test_a_stream_that_has_stopped_is_not_back_in_range(page, card, hosts):
    stream = hosts("a")
    (alert,) = stream.feed(3, {"a": {"cpu": 90}})
    stream.feed(1, {"a": {"cpu": 50}})
    page.clock.install(time=time.time() + 1000)
    page.goto(stream.address(alert=alert["id"]))
    expect(card("Alert on")).to_contain_text("Not heard from since 2023-11-15 12:17:20")
    expect(page.get_by_text("back in range")).to_have_count(0)


def test_a_zoom_is_in_the_address_and_so_may_be_only_a_start(page, hosts):
    stream = hosts("a")
    page.goto(stream.address(key="a"))
    chart, when = page.get_by_role("img", name="Chart of cpu"), page.locator("figure .when").first
    expect(when).to_have_text("2023-11-15 12:13:20")
    chart.drag_to(chart, source_position={"x": 200, "y": 50}, target_position={"x": 400, "y": 50}, steps=5)
    expect(page).to_have_url(re.compile("since=.*until="))
    page.mouse.move(0, 0)
    expect(page.get_by_role("heading", name="What else changed")).to_be_visible()
    expect(when).to_have_text(re.compile("2023-11-15 11:"))
    zoomed = when.inner_text()
    page.reload()
    expect(when).to_have_text(zoomed)
    page.get_by_role("button", name="Show all").click()
    expect(when).to_have_text("2023-11-15 12:13:20")

    page.goto(stream.address(key="a", since=START + 60 * 290))
    expect(page.get_by_role("button", name="Show all")).to_be_visible()
    chart.focus()
    for _ in range(3):
        page.keyboard.press("Shift+ArrowLeft")
    expect(when).to_have_text("2023-11-15 12:03:20")


def test_without_times_an_alert_keeps_its_chart_when_it_closes(page, api, name, stream):
    values = np.random.default_rng(0).normal(50, 1, 400).tolist()
    api.put(stream, {})
    (alert,) = api.post(f"{stream}/records", [*values[:300], 303, 303, 303])["alerts"]
    page.goto(f"{api.url}/#/streams/{name}?alert={alert['id']}")
    when = page.locator("figure .when").first
    expect(when).to_contain_text("record")
    for value in values[300:360]:
        api.post(f"{stream}/records", [value])
    expect(page.get_by_text("Recovered").first).to_be_visible()
    expect(page.locator("figure .readout").first).to_have_text(re.compile(r"^record \d+303 expected"))


def test_an_incident_of_series_tells_their_shared_labels_once(page, card, api, name, stream):
    def of(pod):
        values = np.random.default_rng(0).normal(50, 1, 303) + np.r_[np.zeros(300), np.full(3, 500)]
        labels = {"__name__": "queue_length", "job": MARKUP, "pod": pod}
        return series(labels, *((1000 * (START + 60 * at), value) for at, value in enumerate(values)))

    api.put(stream, {"labels": {"team": "shop"}})
    api.post(f"{stream}/prometheus", data=body(of("a,}"), of("b")), type=MEDIA_TYPE)
    (first, _) = api.get(f"{stream}/keys")["keys"]
    page.goto(f"{api.url}/#/streams/{name}?{urlencode({'key': first['key']})}")
    expect(page.locator(".wide h2").first).to_have_text(first["key"])
    expect(card("Open incidents").locator(".incident > .series")).to_contain_text(f"job={json.dumps(MARKUP)}")
    own = card("Open incidents").locator(".alert .series")
    assert sorted(own.all_text_contents()) == ['pod="a,}"', 'pod="b"']
    own.first.click()
    expect(page.get_by_role("list", name="Labels")).to_have_text("team=shop")
    assert fits_a_phone(page)


def test_verdicts_are_given_by_button(page, card, hosts):
    stream = hosts("a")
    (alert,) = stream.feed(3, {"a": {"cpu": 90}})
    page.goto(stream.address(key="a", alert=alert["id"]))
    for label, verdict, state in [("Real", "real", "open"), ("New normal", "normal", "closed")]:
        button = page.get_by_role("button", name=label)
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")
        stored = stream.get(f"/alerts/{alert['id']}")
        assert (stored["verdict"], stored["state"]) == (verdict, state)
    expect(card("Alert on")).to_contain_text("accepted as the new normal")


def test_a_superseded_alert_leads_to_its_successor_whose_fields_are_all_charted_first(page, card, hosts):
    stream = hosts("a", list("abcdefgh"))
    (first,) = stream.feed(10, {"a": {"g": 90}})
    stream.feed(3, {"a": {"g": 90, "h": 200}})
    page.goto(stream.address(key="a", alert=first["id"]))
    expect(page.locator("figure h3").first).to_have_text("g")
    expect(card("Alert on")).to_contain_text(re.compile("superseded, and the anomaly goes on.*h is 200"))
    page.get_by_role("link", name="The alert that took over").click()
    expect(page.locator("figure h3")).to_have_text([*"hgabcd", "Score"])
    page.get_by_role("button", name="Show all 8 fields").click()
    expect(page.locator("figure")).to_have_count(9)


def test_a_frozen_field_is_told_as_stuck_and_not_as_back_in_range(page, card, hosts):
    stream = hosts("a")
    (alert,) = stream.feed(90, {"a": {"cpu": 50.1}})
    assert (alert["fields"][0]["stuck"], stream.get(f"/alerts/{alert['id']}")["current"][0]["stuck"]) == (True, True)
    page.goto(stream.address())
    expect(card("Open incidents")).to_contain_text("cpu has not changed from 50.1")
    expect(card("Alert on")).to_contain_text("cpu had not changed from 50.1")
    expect(page.get_by_text("back in range")).to_have_count(0)


def test_a_counter_is_given_per_second(page, card, api, name, stream):
    steps = np.random.default_rng(0).normal(600, 10, 304) + np.r_[np.zeros(300), np.full(4, 6000)]
    api.put(stream, {"time_field": "time", "counters": ["sent"]})
    api.post(f"{stream}/records", [{"time": START + 60 * at, "sent": sent} for at, sent in enumerate(steps.cumsum())])
    page.goto(f"{api.url}/#/streams/{name}")
    expect(card("Open incidents")).to_contain_text(re.compile(r"sent is 1[\d.]+ per second, expected"))
    expect(page.locator("figure", has_text="sent")).to_contain_text("per second")


def test_a_page_that_empties_gives_way_and_the_latest_closed_alert_is_listed_first(page, card, hosts):
    stream, troubles = hosts("abcdef"), {}
    for host in "abcdef":
        troubles[host] = {"cpu": 90}
        stream.feed(35, troubles)  # Far enough apart to be incidents of their own.
    page.goto(stream.address())
    listed = card("Open incidents").locator(".name")
    card("Open incidents").get_by_role("button", name="Next").click()
    expect(listed).to_have_text(list("ba"))
    for host in "ab":
        stream.api.delete(f"{stream.path}/key", key=host)
    expect(listed).to_have_text(list("fedc"))
    for host in "fedc":
        del troubles[host]
        stream.feed(40, troubles)
    expect(card("Closed alerts").locator(".name")).to_have_text(list("cdef"))


def test_a_deleted_key_is_no_longer_shown_as_alerting(page, hosts):
    stream = hosts("ab")
    stream.feed(3, {"a": {"cpu": 90}})
    page.goto(stream.address(key="a"))
    expect(page.locator(".badge", has_text="Alerting")).to_have_count(2)
    stream.api.delete(f"{stream.path}/key", key="a")
    expect(page.get_by_text("The stream has no key of this name")).to_be_visible()
    expect(page.locator(".badge", has_text="Alerting")).to_have_count(0)
    expect(page.get_by_role("status")).to_be_hidden()


def test_the_settings_form_saves_only_what_was_edited_and_shows_a_refusal(page, hosts):
    rule = {"match": "w*-*", "min_change": {"cpu": "20%"}, "labels": {"a=b": " c "}}
    stream = hosts(["web-1"], rules=[{"match": "web*x"}, rule], direction={"cpu": "up"})
    before = stream.get()
    page.goto(stream.address())
    page.get_by_role("button", name="Tune this key").click()
    form = page.get_by_role("dialog")
    form.get_by_role("group", name="Rule", exact=True).first.get_by_label("Sensitivity").select_option("low")
    form.get_by_label("Smallest change").first.fill("cpu=5")
    form.get_by_label("Labels").first.fill(f"team = {MARKUP}")
    form.get_by_label("Time zone").fill("Mars/Olympus")
    form.get_by_role("button", name="Save").click()
    words = stream.api.refusal(422, "PUT", stream.path, {"timezone": "Mars/Olympus"})
    expect(form.get_by_role("alert")).to_have_text(f"“Time zone”{words.removeprefix('timezone')}.")
    expect(form.get_by_role("alert")).to_be_in_viewport()
    assert stream.get() == before
    assert fits_a_phone(page)
    assert form.evaluate("form => form.scrollWidth <= form.clientWidth")

    stream.api.put(stream.path, {"alert_after": 3})
    form.get_by_label("Time zone").fill("Europe/Paris")
    page.keyboard.press("Enter")
    expect(form).to_be_hidden()
    edited = {"timezone": "Europe/Paris", "min_change": {"cpu": 5}, "labels": {"team": MARKUP}, "alert_after": 3}
    own = rule | {"match": "web-1", "sensitivity": "low"}
    assert stream.get() == before | edited | {"rules": [own, *before["rules"]]}


def test_a_quiet_time_is_set_announced_and_removed(page, hosts):
    stream = hosts("ab")
    page.goto(stream.address(key="b"))
    form = page.get_by_role("dialog")
    page.get_by_role("button", name="Quiet this key").click()
    form.get_by_label("From").fill("2023-11-15T12:00")
    form.get_by_label("To", exact=True).fill("2099-01-01T09:00")
    form.get_by_role("button", name="Add").click()
    notice = page.get_by_text("Quiet until 2099-01-01 09:00:00: no key that matches b will alert.")
    expect(notice).to_be_visible()
    (quiet,) = stream.get()["quiet"]
    assert quiet == {"start": "2023-11-15T03:00:00.000Z", "end": "2099-01-01T00:00:00.000Z", "match": "b"}
    assert [alert["key"] for alert in stream.feed(3, {host: {"cpu": 90} for host in "ab"})] == ["a"]
    page.get_by_role("button", name="Quiet time").click()
    assert fits_a_phone(page)
    form.get_by_role("button", name="Remove").click()
    expect(notice).to_be_hidden()
    assert stream.get()["quiet"] == []


def test_quiet_times_are_announced_however_they_were_written(page, hosts):
    ends = {"seconds": 2_840_140_800, "milliseconds": 2_840_140_800_000, "local": "2059-12-31 19:00"}
    quiet = [{"start": "2020-01-01", "end": end, "match": match} for match, end in ends.items()]
    page.goto(hosts("a", quiet=quiet, timezone="America/New_York").address())
    expect(page.get_by_text("Quiet until 2060-01-01 09:00:00")).to_have_count(3)
    page.get_by_role("button", name="Quiet time").click()
    expect(page.get_by_text("2020-01-01 14:00 to 2060-01-01 09:00")).to_have_count(3)


def test_live_starts_with_full_records_and_a_long_range_draws_the_buckets(page, hosts):
    stream = hosts("a")
    stream.feed(3000)
    chart, when = page.get_by_role("img", name="Chart of cpu"), page.locator("figure .when").first
    page.goto(stream.address(key="a"))
    chart.focus()
    for _ in range(12):
        page.keyboard.press("Shift+ArrowLeft")
    expect(when).to_have_text("2023-11-17 12:43:20")
    page.goto(stream.address(key="a", range="7d"))
    expect(when).to_have_text("2023-11-17 14:13:20")
    columns_with_a_line = """canvas => {
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const columns = new Set();
        const isBlue = (at) => data[at + 3] > 120 && data[at + 2] > data[at] + 100;
        for (let at = 0; at < data.length; at += 4) if (isBlue(at)) columns.add((at / 4) % width);
        return columns.size / width;
    }"""
    assert eventually(lambda: chart.locator("canvas").evaluate(columns_with_a_line) > 0.8)


def test_old_history_has_each_spike_where_it_was_and_a_gap_where_nothing_came(page, hosts):
    stream = hosts("a", ["latency", "cpu"], alert_after=30)
    for field in ("latency", "cpu"):
        stream.feed(5, {"a": {field: 300}})
        stream.feed(115)
    stream.skip(120)
    stream.feed(1000)
    page.goto(stream.address(key="a", since=START + 60 * 240, until=START + 60 * 720))
    expect(page.get_by_text("Least to most")).to_be_visible()
    expect(page.locator("figure .readout").first).to_contain_text(re.compile(r"on average over \d+ min, from 4"))
    # For each column of the plot that has the line or a bucket: its place, and whether that reaches the top third.
    columns = """figure => {
        const { offsetLeft, offsetTop, clientWidth, clientHeight } = figure.querySelector(".u-over");
        const canvas = figure.querySelector("canvas").getContext("2d");
        const { data } = canvas.getImageData(offsetLeft, offsetTop, clientWidth, clientHeight);
        const tops = new Map();
        for (let at = data.length / 4 - 1; at >= 0; at--) {
            const isBlue = data[4 * at + 3] > 60 && data[4 * at + 2] > data[4 * at] + 60;
            if (isBlue) tops.set(at % clientWidth, at / clientWidth);
        }
        return [...tops].map(([x, top]) => [x / clientWidth, top < clientHeight / 3]);
    }"""
    for field, spike in [("latency", 303), ("cpu", 423)]:
        places, are_high = np.array(page.locator("figure", has_text=field).evaluate(columns)).T
        minutes = 240 + 480 * places
        assert minutes[are_high > 0].tolist() == pytest.approx([spike] * int(are_high.sum()), abs=20)
        assert are_high.any()
        assert not ((minutes > 560) & (minutes < 640)).any()
        assert np.diff(np.sort(minutes[(minutes > 260) & (minutes < 520)])).max() < 5


def test_a_value_past_its_ceiling_is_told_so_though_it_is_as_expected(page, card, hosts):
    page.goto(hosts("a", ceiling=40, unit="°C").address())
    expect(card("Open incidents")).to_contain_text(re.compile(r"cpu is [\d.]+ °C, above its ceiling of 40 °C"))
    expect(card("Alert on")).to_contain_text(re.compile("Now.*above its ceiling.*Opened.*above its ceiling"))
    expect(page.get_by_text("back in range")).to_have_count(0)
    page.get_by_role("link", name="Its incident").click()
    expect(card("Timeline")).to_contain_text("cpu passed a limit")
