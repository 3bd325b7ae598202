"""The console's Models page in Chromium, against the real service."""

import io
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from amiss.maths.densities import FAMILIES
from tests.records.test_exports import workbook
from tests.support.browsing import MARKUP, fits_a_phone
from tests.support.pictures import FOR_PROGRAMS, as_csv, downloaded, drop, expect_plain_error
from tests.support.processes import ROOT

DAVIS = ROOT / "tests/data/davis.csv"
JOBS = "**/v1/jobs/*"
NOISE = np.random.default_rng(0).normal(size=(60, 3)).round(3).tolist()


@pytest.fixture
def form(page, api, name):
    """Drops a file on the training form, and names the model."""

    def fill(file, contents, family="normal"):
        page.goto(f"{api.url}/#/models")
        drop(page, file, contents)
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Family").select_option(family)

    return fill


def train(page):
    page.get_by_role("button", name="Train", exact=True).click()


def test_a_dropped_file_is_trained_on_drawn_and_rolled_back(page, card, painted, api, name, model):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight", family="gamma")
    page.goto(f"{api.url}/#/models")
    page.set_input_files("input[type=file]", DAVIS)
    page.get_by_label("repwt").uncheck()
    page.get_by_label("repht").uncheck()
    assert set(page.get_by_label("Family").locator("option").all_inner_texts()) == {"auto", *FAMILIES}
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Train").click()

    expect(card("Version 2")).to_contain_text("weight, height")
    trained = api.get(model)
    expect(card("Version 2")).to_contain_text("or raise the false-alarm rate.")
    expect(card("Version 2")).not_to_contain_text(FOR_PROGRAMS)
    expect(card("The density")).to_contain_text(trained["selection"]["reason"])
    expect(card("Scores").get_by_role("row").nth(1)).to_have_text(re.compile(r"^12[\d.,]+16657$"))
    expect(card("Distribution").get_by_role("list")).to_contain_text(re.compile("gamma.*normal|normal.*gamma"))
    for title, colour in [("Distribution", "group-1"), ("Two fields", "group-0"), ("Two fields", "flag")]:
        painted(card(title), colour)
    assert fits_a_phone(page)

    page.get_by_role("button", name="Roll back").click()
    expect(card("Version 1")).to_contain_text("Active")
    assert api.get(model)["version"] == 1
    painted(card("Distribution"), "accent")
    expect(card("Scores")).to_be_hidden()
    page.get_by_role("link", name="Version 2", exact=True).click()
    expect(card("Scores")).to_contain_text("davis.csv")


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_drawn_without_its_records(page, card, painted, api, name, model, family):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight,height,repwt", family=family)
    page.goto(f"{api.url}/#/models/{name}")
    painted(card("Distribution"), "accent")
    painted(card("Two fields"), "flag")
    card("Two fields").get_by_label("Up").select_option(label="weight")
    expect(page.get_by_role("img", name="weight against height")).to_be_visible()


def test_drawing_stores_nothing(page, card, painted, api, name, model):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight", family="lognormal")
    calls = set()
    page.on("request", lambda request: request.method != "GET" and calls.add(request.url.split("?")[0]))
    page.goto(f"{api.url}/#/models/{name}")
    page.set_input_files("input[type=file]", DAVIS)
    painted_curves = card("Distribution").get_by_role("list")
    expect(painted_curves).to_contain_text(re.compile("gammanormal$"))
    painted(card("Distribution"), "group-1")
    assert calls == {api.url + path for path in ("/v1/records/read", "/v1/curve", f"{model}/score")}


def test_a_light_and_distant_component_is_drawn(page, card, form):
    rng = np.random.default_rng(1)
    rows = np.vstack([rng.normal([10, 30], [1, 3], (920, 2)), rng.normal([90, 70], [1, 3], (80, 2))]).round(2)
    form("busy.csv", as_csv("cpu,mem", rows), "mixture")
    train(page)
    expect(card("Two fields")).to_contain_text(re.compile(r"Component 1 \(92%\)Component 2 \(8%\)"))
    expect(card("Distribution")).to_contain_text("This model")
    expect(page.get_by_text("Far out")).to_have_count(0)


def test_the_number_of_components_can_be_set(page, card, form):
    form("noise.csv", as_csv("a,b,c", NOISE), "normal")
    expect(page.get_by_label("Components")).to_be_hidden()
    page.get_by_label("Family").select_option("auto")
    page.get_by_label("Components").fill("3")
    train(page)
    expect(card("Version 1")).to_contain_text("mixture of 3")


def test_hosts_that_take_turns_all_have_dots(page, card, painted, api, name, model):
    rows = np.random.default_rng(2).normal(size=(30_000, 2)) + np.tile([[0, 0], [20, 20]], (15_000, 1))
    api.post(f"{model}/train", {"fields": ["a", "b"], "records": rows[:500].tolist(), "components": 2}, threshold=1000)
    page.goto(f"{api.url}/#/models/{name}")
    drop(page, "hosts.csv", as_csv("a,b", rows.round(2)))
    expect(card("Scores")).to_contain_text("0 of 30,000")  # A flagged row would break the turns.
    expect(card("Two fields")).to_contain_text("Component 2")
    for colour in ("group-0", "group-1"):
        painted(card("Two fields"), colour)


def test_a_long_tail_has_a_log_axis_and_idle_zeros_a_point_mass(page, card, painted, form):
    rng = np.random.default_rng(3)
    busy = rng.gamma(0.3, 100, 1000).round(4) + 0.0001
    form("idle.csv", as_csv("bytes", [[value * (at % 4 == 0)] for at, value in enumerate(busy)]), "gamma")
    train(page)
    expect(card("Distribution")).to_contain_text("Point mass: 75% are exactly 0")
    expect(page.get_by_label("Log axis", exact=True)).to_be_checked()
    painted(card("Distribution"), "group-3")
    expect(page.get_by_role("img", name="Histogram of bytes (log axis)")).to_be_visible()
    page.get_by_label("Log axis", exact=True).uncheck()
    expect(page.get_by_role("img", name="Histogram of bytes under")).to_be_visible()


def test_replacing_a_live_model_is_announced_and_a_typed_name_stays(page, card, api, name, model):
    api.post(f"{model}/train", NOISE, family="normal")
    page.goto(f"{api.url}/#/models")
    drop(page, "first.csv", as_csv("a,b,c", NOISE))
    expect(page.get_by_label("Name", exact=True)).to_have_value("first")
    drop(page, f"{name}.csv", as_csv("a,b,c", NOISE))
    expect(page.get_by_role("status")).to_contain_text("replaces its active version, 1")
    page.get_by_label("Name", exact=True).fill("typed")
    expect(page.get_by_role("status")).to_be_hidden()
    drop(page, "third.csv", as_csv("a,b,c", NOISE))
    expect(page.get_by_label("Name", exact=True)).to_have_value("typed")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Make the new version active").uncheck()
    train(page)
    expect(card("Version 2")).to_contain_text("Not active")
    assert api.get(model)["version"] == 1


def break_polls(page):
    page.route(JOBS, lambda route: route.fulfill(status=502))


def test_a_job_is_followed_through_failed_polls(page, card, form):
    form("noise.csv", as_csv("a,b,c", NOISE))
    break_polls(page)
    train(page)
    expect(page.get_by_text("Waiting for the service")).to_be_visible()
    page.unroute(JOBS)
    expect(card("Version 1")).to_contain_text("Active")


@pytest.mark.parametrize("reload", [False, True])
def test_a_job_is_followed_after_its_page_is_left(page, card, form, name, reload):
    form("noise.csv", as_csv("a,b,c", NOISE))
    break_polls(page)
    with page.expect_request(JOBS):
        train(page)
    page.get_by_role("link", name="Streams").click()
    if reload:
        page.reload()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text(f"Training {name}")).to_be_visible()
    page.unroute(JOBS)
    page.get_by_role("link", name=f"{name}, version 1").click()
    expect(card("Version 1")).to_contain_text("Active")


def test_ticks_outlast_a_new_decimal_mark_and_names_may_hold_commas(page, card, form, api, model):
    rows = [[f"{at};{a};{b};{c};ok".replace(".", ",")] for at, (a, b, c) in enumerate(NOISE)]
    form("euro.csv", as_csv("step;Temp, °C;Druck, bar;other;note", rows).encode("windows-1252"))
    left_out = page.get_by_role("group", name="Left out")
    expect(left_out.get_by_role("listitem")).to_have_text([re.compile("^step.*even steps"), re.compile("^note.*text")])
    expect(left_out.get_by_role("checkbox")).to_have_count(1)
    page.get_by_label("step").check()
    page.get_by_label("other").uncheck()
    page.get_by_label("Decimal mark").select_option("comma")
    train(page)
    expect(card("Scores")).to_contain_text("of 60 rows")
    assert api.get(model)["fields"] == ["Temp, °C", "Druck, bar", "step"]


def test_a_new_file_is_asked_for_its_decimal_mark_anew_and_says_what_was_chosen(page, card, form):
    form("sales.csv", "Sales 2026\nsales;n\n10.142;313\n14.672;310\n")
    expect(card("Train a model")).to_contain_text("The header is the row with 'sales'")
    expect(card("Train a model")).to_contain_text("set “Decimal mark” to comma or point")
    page.get_by_label("Decimal mark").select_option("comma")
    expect(card("Train a model")).not_to_contain_text("comma or point")
    drop(page, "other.csv", as_csv("a,b,c", NOISE))
    expect(page.get_by_label("Decimal mark")).to_have_value("")


@pytest.mark.parametrize(
    ("body", "unticked", "left"),
    [(NOISE, "column 2", "column 1, column 3"), ({"fields": ["p", "q", "r"], "records": NOISE}, "q", "p, r")],
)
def test_a_field_of_arrays_can_be_unticked(page, card, form, body, unticked, left):
    form("arrays.json", json.dumps(body))
    page.get_by_label(unticked, exact=True).uncheck()
    train(page)
    expect(card("Version 1")).to_contain_text(left)
    expect(card("Scores")).to_contain_text("of 60 rows")


def test_a_chosen_sheet_is_trained_on_and_parquet_is_scored(page, card, form):
    def cells(*rows):
        return {
            f"{column}{at}": cell for at, row in enumerate(rows, 1) for column, cell in zip("ABC", row, strict=True)
        }

    form("book.xlsx", workbook(long=cells("pqr", *NOISE), short=cells("abc", *NOISE[:40])))
    expect(card("Train a model")).to_contain_text("'long', was read; choose another under “Sheet”.")
    page.get_by_label("Sheet").fill("short")
    page.keyboard.press("Enter")
    expect(card("Train a model")).to_contain_text("has 40 rows")
    train(page)
    expect(card("Version 1")).to_contain_text("a, b, c")
    expect(card("Scores")).to_contain_text("of 40 rows in book.xlsx")
    pq.write_table(pa.table(dict(zip("cba", np.transpose(NOISE), strict=True))), saved := io.BytesIO())
    drop(page, "new.parquet", saved.getvalue())
    expect(card("Scores")).to_contain_text("of 60 rows in new.parquet")


def test_a_file_that_the_model_cannot_score_leaves_its_density_drawn(page, card, painted, api, name, model):
    api.post(f"{model}/train", data=DAVIS.read_bytes(), type="text/csv", fields="weight,repwt", family="normal")
    page.goto(f"{api.url}/#/models/{name}")
    page.set_input_files("input[type=file]", DAVIS)
    expect(card("Scores")).to_contain_text("Not scored: 17 rows. Row 47, column repwt.")
    expect(card("Scores")).not_to_contain_text("partial")
    drop(page, "other.csv", "other\n1\n2\n")
    expect_plain_error(page, "The file has no column 'weight'; its columns are 'other'.")
    expect(card("Scores")).to_be_hidden()
    painted(card("Distribution"), "accent")


def test_refusals_speak_of_the_page_and_the_file(page, form, name):
    form("signed.csv", "record 7\n1\n2\n-3\n4\n", "gamma")
    train(page)
    expect(page.get_by_role("alert")).to_have_text(
        f"{name}: Row 3 has -3 in field 'record 7', but a gamma has no values below its location, 0; use family auto."
    )
    for text, words in [("a\n1\n2\noops\n4\n", "Row 3"), ("a,b\n1,2\n", "more rows")]:
        drop(page, "bad.csv", text)
        train(page)
        expect_plain_error(page, words)
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_label("Name", exact=True).fill("my model")
    train(page)
    expect_plain_error(page, "only letters")
    drop(page, "bare.csv", "1,2\n3,4\n")
    expect(page.get_by_text("It has no header, so its first row counts as data.")).to_be_visible()
    for file, text, words in [
        ("words.json", '[["a"]]', "numbers"),
        ("drawing.png", "PNG", "a picture"),
    ]:
        drop(page, file, text)
        expect_plain_error(page, words)


def test_a_model_is_downloaded_and_deleted(page, card, api, name, model):
    api.post(f"{model}/train", NOISE, family="normal")
    page.goto(f"{api.url}/#/models/{name}")
    assert json.loads(downloaded(page, "Download this version")) == api.get(model)
    page.get_by_role("button", name="Delete the model").click()
    page.get_by_role("button", name="Keep it").click()
    page.get_by_role("button", name="Delete the model").click()
    assert api.get(model)
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(card("Train a model")).to_be_visible()
    api.refusal(404, "GET", model)
    page.go_back()
    expect_plain_error(page, f"There is no model called {name}.")


def test_an_open_page_follows_a_roll_back_and_shows_drift(page, card, api, name, model):
    normal = np.random.default_rng(0).normal(size=(2000, 2))
    for family in ("normal", "mixture"):
        api.post(f"{model}/train", normal.tolist(), family=family, fields=f"calm,{MARKUP}")
    page.set_viewport_size({"width": 320, "height": 740})
    page.goto(f"{api.url}/#/models/{name}")
    expect(card("Drift")).to_contain_text("Unknown")
    button = page.get_by_role("button", name="Roll back").bounding_box()
    assert button["x"] + button["width"] < 320
    api.call("PATCH", model, {"active": 1})
    api.post(f"{model}/score", (normal * [1, 3]).tolist())
    expect(card("Version 1")).to_contain_text("Active")
    expect(card("Drift")).to_contain_text("Drifting")
    expect(card("Drift")).to_contain_text("2,000")  # Drawing the density adds none.
    expect(card("Drift").get_by_role("row").nth(1)).to_contain_text(f"{MARKUP} Changed")
    assert fits_a_phone(page)


def test_train_asks_before_replacing_a_model_that_was_made_meanwhile(page, card, form, api, model):
    form("rows.csv", as_csv("a,b,c", NOISE))
    expect(page.get_by_role("button", name="Train", exact=True)).to_be_enabled()
    api.post(f"{model}/train", NOISE, family="normal")
    train(page)
    expect(page.get_by_role("status")).to_contain_text("replaces its active version, 1")
    expect(page.get_by_text("Press Train again")).to_be_visible()
    assert api.get(model)["version"] == 1
    train(page)
    expect(card("Version 2")).to_contain_text("Active")


def test_a_model_for_each_route_is_trained_and_drawn(page, card, painted, form, api, model):
    rows = [[route, a + far, b] for route, far in (("/a", 0), ("/b", 500)) for a, b, _ in NOISE]
    form("requests.csv", as_csv("route,ms,kb", rows))
    page.get_by_label("A model for each").select_option(label="route")
    train(page)
    expect(card("Version 1")).to_contain_text("2, by route")
    expect(card("Scores")).to_contain_text("of 120 rows")
    page.get_by_label("Draw").select_option("/b")
    card("The density").get_by_text("Parameters").click()
    expect(card("The density")).to_contain_text(re.compile(r"mean: \[(499|500)\."))
    painted(card("Distribution"), "accent")
