"""A key's forecast and ceiling on its chart."""

from playwright.sync_api import expect

from tests.support.streams import START


def test_a_warned_key_is_charted_up_to_its_ceiling(api, stream, page, painted):
    api.put(stream, {"key_field": "host", "time_field": "time", "ceiling": 0.9, "unit": "ratio"}, status=201)
    records = [{"host": "a", "time": START + 600 * step, "used": 0.3 + 0.1 * step / 144} for step in range(4 * 144)]
    api.post(f"{stream}/records", records)
    page.goto(f"{api.url}/#/streams/{stream.rpartition('/')[2]}?key=a")
    menu = page.get_by_label("Forecast", exact=True)
    expect(menu).to_have_value(str(4 * 86_400))
    painted(page.get_by_role("img", name="Chart of used"), "flag")
    with page.expect_response(lambda reply: "horizon=1209600" in reply.url and reply.ok):
        menu.select_option(label="2 weeks ahead")
