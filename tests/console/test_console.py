"""The console in Chromium, against the real service: its keys and charts, its contact, and the demo."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support.backtests import START, telemetry
from tests.support.browsing import MARKUP, fits_a_phone
from tests.support.client import Client
from tests.support.processes import AMISS, Amiss, Process, clean_environment, eventually, free_port

KEYED = {"key_field": "host", "time_field": "time"}


def test_pages_are_confined_and_serve_only_their_own_files(api):
    for path in ("/", "/console/main.js", "/docs", "/docs/swagger-ui-bundle.js"):
        reply = api.send("GET", path)
        assert reply.ok
        assert "script-src 'self';" in reply.headers["Content-Security-Policy"]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    api.refusal(404, "GET", "/console/absent.js")
    api.refusal(404, "GET", "/docs/oauth2-redirect.html")


def test_a_link_opens_its_key_and_the_chart_grows(page, card, api, name, stream):
    records = telemetry(["calm", MARKUP], 160, incident=())
    records[-1]["cpu"], records[1]["cpu"] = 41.25, 38.75
    api.put(stream, KEYED | {"fields": ["cpu"]})
    api.post(f"{stream}/records", records[:160])
    page.goto(f"{api.url}/#/streams/{name}?key={quote(MARKUP, safe='')}")
    expect(card(MARKUP)).to_contain_text("Warming up")
    api.post(f"{stream}/records", records[160:])
    readout = page.locator("figure", has_text="cpu").locator(".readout")
    expect(readout).to_have_text("2023-11-15 07:15:5941.25")
    assert api.get(f"{stream}/key", key=MARKUP)["recent"][0]["values"]["cpu"] != 38.75
    page.get_by_role("img", name="Chart of cpu").focus()
    for _ in range(17):
        page.keyboard.press("Shift+ArrowLeft")
    expect(readout).to_have_text("2023-11-15 07:13:2038.75")


def test_a_stream_without_keys_or_times_goes_from_empty_to_charted(page, card, painted, api, name, stream):
    api.put(stream, {})
    page.goto(f"{api.url}/#/streams/{name}")
    expect(card("No records yet")).to_contain_text(f"{api.url}{stream}/records")
    values = [record["cpu"] for record in telemetry("a", 420)]
    api.post(f"{stream}/records", [*values, 1e308, -1e308])
    expect(card("All records")).to_contain_text("422 records")
    painted(page.get_by_role("img", name="Chart of Score"), "flag")
    for _ in range(2):
        api.post(f"{stream}/records", ["oops"])
    expect(page.get_by_text(api.get(stream)["warnings"][0])).to_be_visible()


def test_ten_thousand_keys_are_paged_and_searched_by_keyboard(page, card, api, name, stream):
    api.put(stream, KEYED)
    api.post(f"{stream}/records", [{"host": f"k{key:04}", "time": START, "cpu": 1} for key in range(10_000)])
    page.goto(f"{api.url}/#/streams/{name}")
    keys = card("Keys").get_by_role("link")
    expect(keys).to_have_count(12)
    expect(card("Open incidents")).to_contain_text("Keys that are still warming up cannot alert.")
    card("Keys").get_by_role("button", name="Next").press("Enter")
    expect(keys.first).to_contain_text("k0012")
    page.get_by_label("Find a key").fill(" K9876 ")
    expect(keys).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card("k9876")).to_be_visible()
    expect(keys.first).to_have_attribute("aria-current", "true")
    expect(keys.first).to_be_focused()
    api.delete(stream)
    expect(page.get_by_role("alert")).to_have_text(api.refusal(404, "GET", stream))
    expect(card("Open incidents")).to_be_hidden()


def test_choosing_a_key_brings_its_name_into_view(page, card, api, name, stream):
    wide = [
        {"host": f"h{host}", "time": START + step} | dict.fromkeys("abcdef", 1) for step in (0, 1) for host in range(12)
    ]
    api.put(stream, KEYED)
    api.post(f"{stream}/records", wide)
    page.goto(f"{api.url}/#/streams/{name}")
    expect(card("h0")).to_be_visible()
    for key, width, height in [("h9", 1280, 400), ("h8", 320, 600)]:
        page.set_viewport_size({"width": width, "height": height})
        card("Keys").get_by_role("link", name=key).click()
        expect(card(key).get_by_role("img", name="Chart of Score")).to_be_visible()
        expect(page.get_by_role("heading", name=key)).to_be_in_viewport(ratio=0.9)


def test_a_repeated_timestamp_keeps_the_time_axis(page, api, name, stream):
    records = telemetry("a", 50)
    records[20]["time"] = records[19]["time"]
    api.put(stream, KEYED)
    api.post(f"{stream}/records", records)
    assert len({record["time"] for record in api.get(f"{stream}/key", key="a")["recent"]}) == 49
    page.goto(f"{api.url}/#/streams/{name}")
    expect(page.locator("figure", has_text="cpu").locator(".when")).to_have_text("2023-11-15 07:14:09")


def test_a_poll_that_hangs_is_told_of_within_ten_seconds_and_polling_goes_on(page, card, api, name, stream):
    api.put(stream, KEYED)
    page.clock.install(time=START)
    page.goto(f"{api.url}/#/streams/{name}")
    all_clear, notice, hung = page.get_by_text("No alert is open."), page.get_by_role("status"), []
    expect(all_clear).to_be_visible()
    with page.expect_request(f"**{stream}"):
        page.route(f"**{stream}", lambda route: hung.append(route))
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    page.clock.run_for(6000)  # With the second just skipped and the two between polls, nine since the last update.
    assert re.search(r"out of date.*not answering.*last good update was at 07:1\d:\d\d", notice.inner_text())
    assert all_clear.is_hidden()
    assert page.evaluate("getComputedStyle(document.querySelector('main')).opacity") == "0.45"
    page.route(f"**{stream}", lambda route: route.continue_())
    api.post(f"{stream}/records", telemetry("a", 405))
    page.clock.resume()
    expect(card("Open incidents")).to_contain_text("cpu is")
    expect(notice).to_be_hidden()


def test_a_service_that_is_stopped_or_cannot_deliver_says_so(page, card, tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    with Amiss(tmp_path, 1, AMISS_ALERTMANAGER_URL=f"http://{nowhere}") as amiss:
        api = Client(amiss.url)
        api.put("/v1/streams/s", KEYED)
        api.post("/v1/streams/s/records", telemetry("a", 405))
        page.set_viewport_size({"width": 320, "height": 500})
        page.goto(f"{amiss.url}/#/streams/s")
        expect(page.get_by_role("alert")).to_contain_text(f"Alerts are not reaching the Alertmanager at {nowhere}")
        card("Closed alerts").scroll_into_view_if_needed()
        (worker,) = amiss.workers()
        worker.suspend()
        try:
            expect(page.get_by_role("status")).to_be_in_viewport()
        finally:
            worker.resume()
        expect(page.get_by_role("status")).to_be_hidden()
        page.close()


def test_escape_dismisses_the_key_dialog_only_until_the_next_act(page, keyed):
    dialog = page.get_by_role("dialog")
    page.goto(keyed.url)
    expect(dialog).to_be_visible()
    with page.expect_response("**/v1/streams?*") as later_poll:
        page.keyboard.press("Escape")
    assert later_poll.value.status == 401
    expect(page.get_by_role("status")).to_contain_text("out of date")
    expect(dialog).to_be_hidden()
    assert fits_a_phone(page)
    page.get_by_role("link", name="Models").click()
    expect(dialog).to_be_visible()


def test_the_console_asks_for_a_key_and_says_what_to_do_first(page, card, keyed):
    page.goto(keyed.url)
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("the key is not one of this service's")
    page.get_by_label("API key").fill("secret")
    page.keyboard.press("Enter")
    expect(card("No streams yet")).to_contain_text("amiss demo")
    keyed.put("/v1/streams/quiet", {})
    keyed.put("/v1/streams/troubled", KEYED)
    keyed.post("/v1/streams/troubled/records", telemetry("a", 405))
    expect(card("Paging now")).to_contain_text("troubled")
    page.get_by_role("link", name="Streams").click()
    expect(page.locator("tbody a")).to_have_text(["troubled", "quiet"])
    page.get_by_label("Find a stream").fill(" quiet ")
    expect(page.locator("tbody a")).to_have_text(["quiet"])
    assert fits_a_phone(page)
    for name in ("quiet", "troubled"):
        keyed.delete(f"/v1/streams/{name}")


def test_the_demo_shows_a_bad_deploy_as_one_page_and_leaves_nothing_behind(
    page, card, painted, tmp_path, tmp_path_factory
):
    port, scratch = free_port(), tmp_path_factory.mktemp("t")
    api = Client(f"http://127.0.0.1:{port}")
    elsewhere = {"REDIS_URL": f"unix://{tmp_path}/absent.sock", "AMISS_DATA_DIR": tmp_path / "data"}
    command, environment = (
        [AMISS, "demo", "--bind", f"127.0.0.1:{port}"],
        clean_environment(TMPDIR=scratch, **elsewhere),
    )
    with Process(tmp_path, command, environment, lambda: "Ctrl-C" in (tmp_path / "output.log").read_text()) as demo:
        page.goto(api.url)
        expect(card("Paging now").locator(".incident")).to_have_count(1)
        expect(card("Paging now")).to_contain_text(re.compile(r"query_time is \d+ ms.*orders-db.*5 alerts"))
        expect(page.locator(".cause")).to_contain_text("Deployed orders")
        expect(page.locator("figure h3 a").first).to_have_text("orders-db")
        painted(page.get_by_role("img", name="Chart of query_time"), "flag")
        status = page.locator("figure .when").first
        expect(status).not_to_have_text(status.inner_text())
        eventually(lambda: api.get("/v1/models")["models"])
        page.close()
        family = demo.family()
        assert list(scratch.iterdir())
    assert demo.process.returncode == 0
    assert not [member for member in family if member.is_running()]
    assert not list(scratch.iterdir())
    assert not (tmp_path / "data").exists()
    assert "made up" in demo.log.read_text()
