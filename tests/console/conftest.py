import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.client import Client
from tests.support.needs import needed
from tests.support.processes import Amiss

expect.set_options(timeout=12_000)
# The first is built without the browser's own interface, so a tab costs half as much.
_CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser")


# By module, because Playwright keeps an event loop running in this thread for as long as it is open.
@pytest.fixture(scope="module")
def browser():
    program = needed(next(filter(None, map(shutil.which, _CHROMIUMS)), None), "Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def timezone():
    return "Asia/Tokyo"


@pytest.fixture
def page(browser, timezone):
    """A tab that fails its test on a script's error, a breach of the page's policy, or a call to another host."""
    faults = []

    def check_message(message):
        if message.type == "error" and "Failed to load resource: the server responded" not in message.text:
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            faults.append(request.url)

    with browser.new_context(timezone_id=timezone) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", check_message)
        page.on("request", check_request)
        yield page
    assert not faults


@pytest.fixture
def painted(page):
    """Waits until the canvas in a locator has pixels of one of the stylesheet's colours."""

    def wait(locator, colour):
        script = """([canvas, name]) => {
            const probe = new OffscreenCanvas(1, 1).getContext("2d");
            probe.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${name}`);
            probe.fillRect(0, 0, 1, 1);
            const wanted = probe.getImageData(0, 0, 1, 1).data.slice(0, 3);
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const matches = (at) => data[at + 3] > 120 && wanted.every((v, i) => Math.abs(data[at + i] - v) < 6);
            return data.some((_, at) => at % 4 === 0 && matches(at));
        }"""
        page.wait_for_function(script, arg=[locator.locator("canvas").element_handle(), colour], polling=100)

    return wait


@pytest.fixture
def card(page):
    return lambda title: page.locator("section", has=page.get_by_role("heading", name=title, level=2))


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Amiss(tmp_path_factory.mktemp("keyed"), 1, AMISS_API_KEYS="secret") as amiss:
        yield Client(amiss.url, headers={"Authorization": "Bearer secret"})
