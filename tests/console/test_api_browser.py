"""The OpenAPI browser in Chromium."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.nginx import nginx

# Their bodies are binary. Nor can an example hold an id, which comes from an earlier reply.
WITHOUT_EXAMPLES = {"remote_write", "otlp_metrics"}


def test_the_streams_example_shows_scores_and_an_alert_whose_id_is_carried_on(page, keyed):
    def execute(operation):
        block = page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        with page.expect_response("**/v1/**") as answered:
            block.locator("button.execute").click()
        expect(block.locator(".live-responses-table .response .response-col_status")).to_contain_text("20")
        return answered.value.json()

    page.goto(f"{keyed.url}/docs")
    page.locator("button.authorize").click()
    page.locator(".auth-container input").fill("secret")
    page.locator(".auth-container .authorize").click()
    page.locator(".auth-container .btn-done").click()
    execute("put_stream")
    fed = execute("feed_stream")
    assert fed["scores"][-1] > fed["scores"][20]
    (alert,) = fed["alerts"]
    assert execute("get_alert")["id"] == alert["id"]
    assert execute("get_incident")["id"] == alert["incident"]
    keyed.delete("/v1/streams/example")


def test_every_example_runs_in_the_order_shown(page, keyed):
    paths = yaml.safe_load(keyed.send("GET", "/openapi.yaml").text)["paths"]
    operations = {each["operationId"]: (method, path, each) for path in paths for method, each in paths[path].items()}
    page.goto(f"{keyed.url}/docs")
    expect(page.locator(".opblock")).to_have_count(len(operations))
    for name in page.locator(".opblock").evaluate_all("blocks => blocks.map(({ id }) => id.split('-').pop())"):
        method, path, operation = operations[name]
        if name not in WITHOUT_EXAMPLES and "_id}" not in path:
            given = {each["name"]: each["example"] for each in operation.get("parameters", []) if "example" in each}
            query = {option: value for option, value in given.items() if f"{{{option}}}" not in path}
            body = operation["requestBody"]["content"]["application/json"] if "requestBody" in operation else {}
            reply = keyed.send(method, path.format_map(given), body.get("example"), **query)
            assert reply.ok, f"{name}: {reply.text}"


@pytest.mark.parametrize("told", ["proxy_set_header X-Forwarded-Prefix /amiss;", ""], ids=["told", "not told"])
def test_calls_keep_to_a_proxys_prefix(page, keyed, tmp_path, told):
    with nginx(tmp_path, f"location /amiss/ {{ proxy_pass {keyed.url}/; {told} }}") as url:
        page.goto(f"{url}/amiss/docs")
        page.locator(".opblock[id$='-get_liveness'] .opblock-summary-control").click()
        with page.expect_response("**/health/live") as answered:
            page.locator("button.execute").click()
        assert (answered.value.url, answered.value.status) == (f"{url}/amiss/health/live", 200)


def test_the_ndjson_example_works_as_shown_and_docs_may_end_in_a_slash(page, api):
    page.goto(f"{api.url}/docs/")
    block = page.locator(".opblock[id$='-read_records']")
    block.locator(".opblock-summary-control").click()
    block.locator(".body-param-content-type select").select_option("application/x-ndjson")
    with page.expect_response("**/v1/**") as answered:
        block.locator("button.execute").click()
    assert answered.value.request.headers["content-type"] == "application/x-ndjson"
    assert (answered.value.status, answered.value.json()["fields"]) == (200, ["weight", "height"])
