"""The forms for settings and quiet times: nothing is forgotten unasked, lost to another's edit, or without effect."""

import subprocess
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.browsing import fits_a_phone
from tests.support.remote_write import series, write
from tests.support.streams import START, telemetry


@pytest.fixture
def open_form(page, api, name, stream):
    """Of a stream of three hosts, unless the test has made one."""

    def open_it(button="Settings", **settings):
        if not api.send("GET", stream).ok:
            api.put(stream, {"key_field": "host", "time_field": "time", **settings})
            api.post(f"{stream}/records", telemetry(3, ["web-1", "web-2", "db"]))
        page.goto(f"{api.url}/#/streams/{name}")
        page.get_by_role("button", name=button, exact=True).click()
        return page.get_by_role("dialog")

    return open_it


def press(form, name):
    form.get_by_role("button", name=name, exact=True).click()


def saved(form, button="Save"):
    press(form, button)
    expect(form).to_be_hidden()


def add_rule(form, match):
    press(form, "Add a rule")
    form.page.keyboard.type(match)


def matches_in(api, stream, setting="rules"):
    return [entry["match"] for entry in api.get(stream)[setting]]


def test_a_typo_in_the_fields_is_asked_about_even_after_a_double_click(open_form, api, stream):
    form = open_form()
    form.get_by_label("Fields").fill("cpu, sm")
    form.get_by_role("button", name="Save").dblclick(delay=80)
    expect(form.get_by_role("alert")).to_contain_text("This forgets all that was learned of 'ms', with its history")
    assert fits_a_phone(form.page)
    form.page.keyboard.press("Enter")
    expect(form.get_by_role("alert")).to_be_hidden()
    assert api.get(stream)["fields"] == ["cpu", "ms"]
    press(form, "Save")
    saved(form, "Forget it and save")
    assert api.get(stream)["fields"] == ["cpu", "sm"]


def test_spacing_in_a_query_erases_nothing_and_another_query_is_asked_about(open_form, api, stream):
    api.put(stream, {})
    write(api, stream, series({"__name__": "load"}, (1000 * START, 1)))
    api.put(stream, {"query": "sum(\n  load # of all\n)"})
    form = open_form()
    expect(form.get_by_label("Query")).to_have_value("sum(\n  load # of all\n)")
    form.get_by_label("Query").fill("sum(load) ")
    saved(form)
    form = open_form()
    form.get_by_label("Query").fill("sum(laod)")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("This forgets all that was learned of 1 key")
    assert api.get(stream).items() >= {"query": "sum(load)", "keys": 1}.items()


def test_two_peoples_new_rules_are_both_kept_and_other_clashes_are_told(open_form, api, stream):
    form = open_form()
    add_rule(form, "web-1")
    others = [{"match": "db"}]

    def after_another_save(route):
        """It falls between the form's last reading and its writing."""
        if route.request.method == "PUT" and others:
            api.put(stream, {"rules": [others.pop()]})
        route.continue_()

    form.page.route(f"**{stream}", after_another_save)
    saved(form)
    assert matches_in(api, stream) == ["db", "web-1"]

    form = open_form()
    form.get_by_role("button", name="Remove").first.click()
    api.put(stream, {"rules": [{"match": "db", "floor": 1}]})
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("Someone else has changed the rules")
    press(form, "Load their changes, and drop mine")
    expect(form.get_by_role("group", name="Rule", exact=True).get_by_label("Floor")).to_have_value("1")
    form.get_by_label("Scope").fill("mine")
    api.put(stream, {"scope": "theirs"})
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("Someone else has changed “Scope”")
    assert api.get(stream)["scope"] == "theirs"


def test_a_bad_value_is_told_at_its_field_in_its_words_and_the_new_settings_are_saved(open_form, api, stream):
    form = open_form(rules=[{"match": "db"}])
    adapting, in_rule = form.get_by_label("New normal after"), form.get_by_label("Direction").nth(1)
    expect(adapting).to_have_value("1 day")
    for field, bad, told, good in [
        (adapting, "soon", "“New normal after” must be a time such as '5m' or '1 day'", "2 days"),
        (in_rule, "sideways", "“Direction” must be 'both' or 'up' or 'down', or field=value for each field", "up"),
        (form.get_by_label("Annotations").first, "url", 'Annotations: write "url" as name=value', "url=/{host}?a=b"),
    ]:
        field.fill(bad)
        press(form, "Save")
        expect(field).to_be_focused()
        expect(field.locator("../..").get_by_role("alert")).to_contain_text(told)
        expect(form.get_by_role("alert")).to_be_in_viewport()
        field.fill(good)
    form.get_by_label("Keys unlike their peers").select_option("Alert")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("“Keys unlike their peers” needs “Peers differ in”")
    typed = {"Peers differ in": "host", "Ceiling": "cpu=90", "Warn ahead by": "12h", "Pages a week": "2"}
    for label, text in typed.items():
        form.get_by_label(label).first.fill(text)
    form.get_by_label("Unit").first.fill("ms=1")
    form.get_by_label("Paging").first.select_option("Never")
    saved(form)
    assert api.get(f"{stream}/settings") == {
        "key_field": "host",
        "time_field": "time",
        "adapt_after": 172_800,
        "outliers": True,
        "peers": ["host"],
        "ceiling": {"cpu": 90},
        "warn_ahead": 43_200,
        "pages_per_week": 2,
        "unit": {"ms": "1"},
        "page": "never",
        "annotations": {"url": "/{host}?a=b"},
        "rules": [{"match": "db", "direction": "up"}],
    }


def test_a_new_rule_applies_or_the_form_says_why_not(open_form, api, stream):
    form = open_form(rules=[{"match": "web*"}, {"match": "*"}])
    add_rule(form, "web-1")
    expect(form).to_contain_text("Matches 1 of 3 keys.")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("the one for “web*” above it takes all its keys")
    form.page.keyboard.press("Control+a")
    form.page.keyboard.type("bd")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_have_text("No key matches “bd” yet.")
    saved(form, "Save anyway")
    assert matches_in(api, stream) == ["web*", "bd", "*"]


def test_a_quiet_time_for_a_list_of_keys_is_added_once_for_each_and_repeats(page, open_form, api, stream):
    page.clock.set_fixed_time(datetime(2030, 7, 31, 0, 30, tzinfo=UTC))
    form = open_form("Quiet time", timezone="Europe/Berlin")
    form.get_by_label("Keys that match").fill("web-1, web-2")
    expect(form).to_contain_text("web-1: Matches 1 of 3 keys. web-2: Matches 1 of 3 keys.")
    form.get_by_label("From").fill("2020-01-31T10:00")
    form.get_by_label("To", exact=True).fill("2020-01-31T09:00")
    form.get_by_label("Repeats").select_option("monthly")
    press(form, "Add")
    expect(form.get_by_role("alert")).to_have_text("“To” must be after its start.")
    press(form, "1 h")
    held = []
    page.route(f"**{stream}/preview", lambda route: held.append(route))
    with page.expect_request("**/preview"):
        form.get_by_role("button", name="Add").dblclick()
    expect(form.get_by_role("button", name="Saving…")).to_be_disabled()
    (only,) = held
    only.continue_()
    # Berlin is on summer time by then, and the viewer's Tokyo is not.
    expect(page.get_by_text("Quiet until 10:00:00: no key that matches web-2 will alert.")).to_be_visible()
    assert [(each["match"], each["repeat"]) for each in api.get(stream)["quiet"]] == [
        ("web-1", "monthly"),
        ("web-2", "monthly"),
    ]


def test_a_double_click_opens_one_form_and_adds_one_rule(page, open_form):
    press(open_form(), "Cancel")
    page.get_by_role("button", name="Settings").dblclick()
    page.get_by_role("button", name="Add a rule").dblclick()
    expect(page.locator("dialog.editor")).to_have_count(1)
    expect(page.get_by_role("group", name="Rule", exact=True)).to_have_count(1)


def test_the_first_command_works_as_pasted_and_settles_nothing(page, card, keyed, name, stream):
    before = keyed.put(stream, {"key_field": "host"})
    page.goto(f"{keyed.url}/#/streams/{name}")
    page.get_by_label("API key").fill("secret")
    page.keyboard.press("Enter")
    first = card("No records yet")
    setting_the_key = first.locator("code", has_text="KEY=").inner_text().replace("your key", "secret")
    script = f"{setting_the_key}\n{first.locator('pre').inner_text()} --noproxy '*' --fail"
    assert '"errors":[]' in subprocess.run(script, shell=True, capture_output=True, text=True).stdout
    assert keyed.get(stream) == before


@pytest.mark.parametrize("target", [".top", "main"])
def test_the_key_dialog_returns_at_any_click_and_the_page_then_loads(page, keyed, name, stream, target):
    keyed.put(stream, {})
    page.goto(f"{keyed.url}/#/models")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("this service needs a key; send")).to_be_visible()
    page.locator(target).click(position={"x": 2, "y": 2})
    page.get_by_label("API key").fill("secret")
    page.keyboard.press("Enter")
    expect(page.get_by_text("this service needs a key; send")).to_be_hidden()
