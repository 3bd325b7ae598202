import gzip
import json


def test_reading_shows_what_training_would_take(api):
    read = api.post("/v1/records/read", data="Title\n\nwho;a;b\nx;1,5;2\ny;;3\nz;4;oops\n", type="text/csv")
    assert (read["fields"], read["ignored_fields"], read["named"]) == (["a", "b"], ["who"], True)
    assert read["left_out"] == [{"name": "who", "reason": "it holds text", "numeric": False}]
    assert read["records"] == [[1.5, 2], [None, 3], [4, None]]
    assert read["errors"] == [{"index": 2, "field": "b", "message": "'oops' is not a number"}]


def test_any_field_can_be_chosen(api):
    body = "Temp, C;Druck, bar\n1;2\n"
    assert api.post("/v1/records/read", data=body, type="text/csv", fields=json.dumps(["druck, bar"]))["records"] == [
        [2]
    ]
    for option in ({"fields": "Druck, bar"}, {"exclude": '"temp, C"'}):
        assert api.post("/v1/records/read", data=body, type="text/csv", **option)["fields"] == ["Druck, bar"]
    rows = [[at, at % 3, at % 5] for at in range(20)]
    assert "even steps" in api.post("/v1/records/read", rows)["left_out"][0]["reason"]
    assert api.post("/v1/records/read", rows, only="x0,x2")["records"][7] == [7, 2]


def test_a_reply_lists_some_errors_and_counts_them_all(api):
    body = gzip.compress(b'{"a": 1}\n' + b"{\n" * 20_000)
    read = api.post("/v1/records/read", data=body, type="application/x-ndjson", headers={"Content-Encoding": "gzip"})
    assert (len(read["errors"]), read["error_count"]) == (1000, 20_000)


def test_scoring_lists_some_errors_and_counts_them_all(api, name):
    api.post(f"/v1/models/{name}/train", [{"a": at % 7} for at in range(50)])
    scored = api.post(f"/v1/models/{name}/score", [{"a": 1}] + [{"a": "x"}] * 1500)
    assert (len(scored["errors"]), scored["error_count"]) == (1000, 1500)


def test_training_and_clustering_skip_the_lines_that_are_no_records_and_say_so(api, model):
    lines = [f"{at % 7},{at % 5 + 100 * (at % 2)}" for at in range(60)]
    file = {"data": "\n".join(["a,b", *lines[:9], "The test could not start", *lines[9:]]), "type": "text/csv"}
    clean = api.post(f"{model}/train", data="\n".join(["a,b", *lines]), type="text/csv")
    paths = (f"{model}/train", "/v1/cluster/isodata", "/v1/records/read")
    trained, clustered, read = (api.post(path, **file) for path in paths)
    assert (trained["parameters"], clustered["labels"].index(None), read["errors"]) == (clean["parameters"], 9, [])
    for reply in (trained, clustered, read):
        assert any(warning.startswith("1 line was skipped: 'The test") for warning in reply["warnings"])


def test_a_fed_csv_has_the_header_that_names_the_streams_fields(api, stream):
    api.put(stream, {"fields": ["Größe"]})
    titled = api.post(f"{stream}/records", data="Messung\nGröße\n1,76\n".encode(), type="text/csv")
    worded = api.post(f"{stream}/records", data="Größe\nstalled\n1,8\n".encode(), type="text/csv")
    assert (titled["errors"], [error["index"] for error in worded["errors"]]) == ([], [0])
    assert [record["values"]["Größe"] for record in api.get(f"{stream}/key")["recent"]] == [1.76, 1.8]
