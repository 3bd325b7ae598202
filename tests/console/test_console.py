"""The console in Chromium, against the real service."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from amiss.maths.densities import FAMILIES
from tests.support.backtests import START, run_backtest, save_csv, telemetry
from tests.support.client import Client
from tests.support.processes import AMISS, ROOT, Amiss, Process, clean_environment, eventually, free_port

MARKUP = '</script><img src=x onerror="throw 1"> & {a="1/2"}?#%'
DAVIS = ROOT / "tests/data/davis.csv"
KEYED = {"key_field": "host", "time_field": "time"}


def drop(page, name, text):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "", "buffer": text.encode()})


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return eventually(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360, 5)


def test_pages_are_confined_and_serve_only_their_own_files(api):
    for path in ("/", "/console/main.js", "/docs", "/docs/swagger-ui-bundle.js"):
        reply = api.send("GET", path)
        assert reply.ok
        assert "script-src 'self';" in reply.headers["Content-Security-Policy"]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    api.refusal(404, "GET", "/console/absent.js")
    api.refusal(404, "GET", "/docs/oauth2-redirect.html")


def test_an_open_alert_comes_first_with_its_chart_and_its_reason(page, card, painted, api, name, stream):
    api.put(stream, KEYED)
    api.post(f"{stream}/records", telemetry(["calm", MARKUP], 405))
    page.goto(f"{api.url}/#/streams/{name}")
    expect(card("Open alerts")).to_contain_text(re.compile(r"cpu is 498.5, expected 3[\d.]+ to 4"))
    expect(card("Open alerts")).to_contain_text("2023-11-15 07:20:00")  # In the browser's zone.
    expect(card(MARKUP)).to_contain_text("Alerting")
    chart = page.get_by_role("img", name="Chart of cpu")
    painted(chart, "accent")
    painted(chart, "flag")
    page.emulate_media(color_scheme="dark")
    painted(chart, "accent")
    assert page.locator("main img").count() == 0
    assert fits_a_phone(page)


def test_a_link_opens_its_key_and_the_chart_grows(page, card, api, name, stream):
    records = telemetry(["calm", MARKUP], 160, incident=())
    records[-1]["cpu"], records[1]["cpu"] = 41.25, 38.75
    api.put(stream, KEYED | {"fields": ["cpu"]})
    api.post(f"{stream}/records", records[:160])
    page.goto(f"{api.url}/#/streams/{name}?key={quote(MARKUP, safe='')}")
    expect(card(MARKUP)).to_contain_text("Warming up")
    api.post(f"{stream}/records", records[160:])
    readout = page.locator("figure", has_text="cpu").locator(".readout")
    expect(readout).to_have_text("41.25")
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
        api.post(f"{stream}/records", ["n/a"])
    expect(page.get_by_text(api.get(stream)["warnings"][0])).to_be_visible()


def test_ten_thousand_keys_are_paged_and_searched_by_keyboard(page, card, api, name, stream):
    api.put(stream, KEYED)
    api.post(f"{stream}/records", [{"host": f"k{key:04}", "time": START, "cpu": 1} for key in range(10_000)])
    page.goto(f"{api.url}/#/streams/{name}")
    keys = card("Keys").get_by_role("link")
    expect(keys).to_have_count(12)
    card("Keys").get_by_role("button", name="Next").press("Enter")
    expect(keys.first).to_contain_text("k0012")
    page.get_by_label("Find a key").fill("K9876")
    expect(keys).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card("k9876")).to_be_visible()
    expect(keys.first).to_have_attribute("aria-current", "true")
    expect(keys.first).to_be_focused()
    api.delete(stream)
    expect(page.get_by_role("alert")).to_have_text(api.refusal(404, "GET", stream))


def test_a_dropped_file_is_trained_on_drawn_and_rolled_back(page, card, painted, api, name, model):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight", family="gamma")
    page.goto(f"{api.url}/#/models")
    page.set_input_files("input[type=file]", DAVIS)
    page.get_by_label("repwt").uncheck()
    page.get_by_label("repht").uncheck()
    assert set(page.get_by_label("Family").locator("option").all_inner_texts()) == {"auto", *FAMILIES}
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Train").click()

    expect(card("Version 2")).to_contain_text("weight, height")
    trained = api.get(model)
    expect(card("Version 2")).to_contain_text(trained["warnings"][0])
    expect(card("The density")).to_contain_text(trained["selection"]["reason"])
    expect(card("Scores").get_by_role("row").nth(1)).to_have_text(re.compile(r"^11[\d.,]+16657$"))
    expect(card("Distribution").get_by_role("list")).to_contain_text(re.compile("gamma.*normal|normal.*gamma"))
    for title, colour in [("Distribution", "group-1"), ("Two fields", "group-0"), ("Two fields", "flag")]:
        painted(card(title), colour)
    assert "console-comparison" not in [each["name"] for each in api.all_pages("/v1/models", "models")]
    assert fits_a_phone(page)

    page.get_by_role("button", name="Roll back").click()
    expect(card("Version 1")).to_contain_text("Active")
    assert api.get(model)["version"] == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_drawn_without_its_records(page, card, painted, api, name, model, family):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight,height,repwt", family=family)
    page.goto(f"{api.url}/#/models/{name}")
    painted(card("Distribution"), "accent")
    painted(card("Two fields"), "flag")
    card("Two fields").get_by_label("Up").select_option(label="weight")
    expect(page.get_by_role("img", name="weight against height")).to_be_visible()


def test_a_file_that_the_model_cannot_score_leaves_its_density_drawn(page, card, painted, api, name, model):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight", family="normal")
    page.goto(f"{api.url}/#/models/{name}")
    page.set_input_files("input[type=file]", DAVIS)
    expect(card("Scores")).to_contain_text("of 200 records in davis.csv")
    text = "other\n1\n2\n"
    drop(page, "other.csv", text)
    words = api.refusal(422, "POST", f"{model}/score", data=text, type="text/csv")
    expect(page.get_by_role("alert")).to_have_text(words)
    expect(card("Scores")).to_be_hidden()
    painted(card("Distribution"), "accent")


def test_a_refused_training_shows_the_services_words(page, api, model):
    text = "x\n1\n2\n-3\n4\n"
    page.goto(f"{api.url}/#/models")
    drop(page, "signed.csv", text)
    page.get_by_label("Family").select_option("gamma")
    page.get_by_role("button", name="Train").click()
    words = api.refusal(422, "POST", f"{model}/train", data=text, type="text/csv", family="gamma")
    expect(page.get_by_role("alert")).to_have_text(words)


def test_isodata_draws_the_spiral_and_a_csv(page, card, painted, api):
    page.goto(f"{api.url}/#/isodata")
    painted(card("of 1,000 points"), "group-5")
    page.get_by_label("Sample size").fill("300")
    page.get_by_label("Threshold").fill("5")
    page.keyboard.press("Enter")
    painted(card("1 cluster of 300 points"), "ink")

    drop(page, "pairs.csv", "a;b\n" + "0;0\n1;0,5\n50;70\n51;70,5\n" * 5)
    expect(card("of 20 points")).to_be_visible()
    page.get_by_label("Threshold").fill("5")
    page.keyboard.press("Enter")
    expect(card("2 clusters of 20 points")).to_be_visible()
    expect(card("Centres")).to_contain_text("50.5")
    assert fits_a_phone(page)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Amiss(tmp_path_factory.mktemp("keyed"), 1, AMISS_API_KEYS="secret") as amiss:
        yield Client(amiss.url, headers={"Authorization": "Bearer secret"})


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
    page.reload()
    expect(page.locator("tbody a")).to_have_text(["troubled", "quiet"])
    for name in ("quiet", "troubled"):
        keyed.delete(f"/v1/streams/{name}")


def test_the_examples_in_docs_run_once_authorized(page, keyed):
    page.goto(f"{keyed.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill("secret")
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".auth-container").get_by_role("button", name="Close").click()
    for operation, status in [("train_model", "201"), ("score_records", "200")]:
        block = page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Execute").click()
        expect(block.locator(".live-responses-table .response .response-col_status")).to_have_text(status)


def test_the_report_stands_alone(page, card, painted, tmp_path):
    file = save_csv(tmp_path / "hosts.csv", telemetry(["calm", MARKUP]))
    run_backtest(file, "--time-field", "time", "--key-field", "host", "--report", tmp_path / "out.html", check=True)
    page.goto((tmp_path / "out.html").as_uri())
    page.get_by_label("Key").select_option(label="calm")
    expect(card("calm")).to_be_visible()
    card("What would have paged you").get_by_role("button", name="2023-11-14 22:20:00").click()  # In UTC.
    painted(card(MARKUP).get_by_role("img", name="Chart of cpu"), "flag")
    show_all = page.get_by_role("button", name="Show all")
    show_all.click()
    expect(show_all).to_be_hidden()
    chart = page.get_by_role("img", name="Chart of cpu")
    chart.drag_to(chart, source_position={"x": 200, "y": 50}, target_position={"x": 400, "y": 50}, steps=5)
    expect(show_all).to_be_visible()
    chart.dblclick()
    expect(show_all).to_be_hidden()
    assert page.locator("img").count() == 0
    assert fits_a_phone(page)


def test_the_demo_shows_an_alert_and_leaves_nothing_behind(page, card, painted, tmp_path, tmp_path_factory):
    port, scratch = free_port(), tmp_path_factory.mktemp("t")
    api = Client(f"http://127.0.0.1:{port}")
    elsewhere = {"REDIS_URL": f"unix://{tmp_path}/absent.sock", "AMISS_DATA_DIR": tmp_path / "data"}
    command, environment = (
        [AMISS, "demo", "--bind", f"127.0.0.1:{port}"],
        clean_environment(TMPDIR=scratch, **elsewhere),
    )
    with Process(tmp_path, command, environment, lambda: api.get("/v1/streams")["streams"]) as demo:
        page.goto(api.url)
        expect(card("Open alerts")).to_contain_text(re.compile(r"made-web-2.*latency_ms is [\d.]+, expected"))
        painted(page.get_by_role("img", name="Chart of Score"), "flag")
        status = page.get_by_text("last at")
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
