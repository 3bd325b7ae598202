"""A key drawn over its peers."""

import re

from playwright.sync_api import expect

from tests.support.streams import with_a_slow_host


def test_an_outlier_is_worded_and_drawn_over_its_peers(api, stream, page, painted):
    api.put(stream, {"key_field": "host", "time_field": "time", "peers": ["host"], "outliers": True}, status=201)
    (alert,) = api.post(f"{stream}/records", with_a_slow_host(400))["alerts"]
    page.goto(f"{api.url}/#/streams/{stream.rpartition('/')[2]}?key=slow&alert={alert['id']}")
    expect(page.get_by_text(re.compile(r"ms is 2\d\d, where 5 peers are at [78]\d")).first).to_be_visible()
    painted(page.get_by_role("img", name="Chart of ms"), "peers")
    readout = page.locator(".readout").first
    expect(readout).to_contain_text(re.compile(r"peers at [78]\d"))
    with page.expect_response(lambda reply: "/peers?" in reply.url and reply.ok):
        page.get_by_role("link", name="1h").click()
    page.get_by_role("button", name="Show peers", pressed=True).click()
    expect(readout).not_to_contain_text("peers at")
    expect(page.get_by_role("listitem").filter(has_text=re.compile("^Peers$"))).to_be_hidden()
    page.get_by_role("link", name="Its incident").click()
    painted(page.get_by_role("img", name="Chart of ms of slow"), "peers")
