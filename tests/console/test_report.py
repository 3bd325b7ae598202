"""The backtest's report in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.backtests import run_backtest, save_csv, telemetry
from tests.support.browsing import MARKUP, fits_a_phone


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


@pytest.fixture
def open_report(page, tmp_path):
    def backtest(records, *flags):
        run_backtest(save_csv(tmp_path / "in.csv", records), *flags, "--report", tmp_path / "out.html", check=True)
        page.goto((tmp_path / "out.html").as_uri())

    return backtest


def expect_a_close_view(page, opening, earliest):
    """The headings are of the record that opened the alert, and the view starts 30 records before it."""
    readout = page.locator("figure", has_text="cpu").locator(".readout")
    expect(readout).to_contain_text(re.compile(rf"^{opening}(49|50)\d[\d.]* expected"))
    page.get_by_role("img", name="Chart of cpu").focus()
    for _ in range(40):
        page.keyboard.press("Shift+ArrowLeft")
    expect(readout).to_contain_text(earliest)


@pytest.mark.parametrize("steps", [600, 20_000], ids=["whole", "thinned"])
def test_choosing_an_alert_shows_the_records_around_it(page, card, open_report, steps):
    records = [{"cpu": record["cpu"]} for record in telemetry("a", steps)]
    open_report(records)
    card("What would have paged you").get_by_role("button", name="Record 401").click()
    expect_a_close_view(page, "record 401", re.compile("^record 37[01]"))


def test_an_alert_is_shown_though_its_key_is_not_charted(page, card, open_report):
    hosts = [f"host-{number}" for number in range(25)]
    records = telemetry(hosts, 500, incident=())
    for record in records[400 * 25 : 410 * 25]:
        record["cpu"] += 460
    open_report(records, "--time-field", "time", "--key-field", "host")
    charted = page.get_by_label("Key").locator("option").all_inner_texts()
    host = next(host for host in hosts if host not in charted)
    card("What would have paged you").get_by_role("button", name=re.compile(rf"{host}\b.*22:20:00")).click()
    expect(card(host)).to_contain_text("around the alert")
    expect_a_close_view(page, "2023-11-14 22:20:00", "22:19:30")


@pytest.mark.parametrize("timezone", ["Europe/Berlin"])
def test_dates_are_right_from_a_day_on_which_the_viewers_clocks_change(page, open_report):
    page.add_init_script("""const draw = CanvasRenderingContext2D.prototype.fillText;
        window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
            drawn.push(text);
            draw.call(this, text, ...place);
        };""")
    october_29 = 1_698_537_600
    open_report([{"time": october_29 + 3600 * hour, "cpu": hour % 7} for hour in range(6, 24 * 7)])
    page.wait_for_function("drawn.some((text) => text.startsWith('2023'))")
    dates = sorted({text for text in page.evaluate("drawn") if text.startswith("2023")})
    assert dates == ["2023-10-30", "2023-10-31", *(f"2023-11-0{day}" for day in range(1, 5))]
