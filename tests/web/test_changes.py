from tests.support.streams import START, trouble, warmed_up


def test_changes_span_the_streams_of_a_scope_whichever_replica_owns_them(two_replicas, name):
    api, since = two_replicas, START + 60 * 600
    for part, scope, more in (("db", name, 40), ("web", name, 20), ("other", f"{name}-other", 300)):
        warmed_up(api, f"/v1/streams/{name}-{part}", ("a", "b"), scope=scope)
        api.post(f"/v1/streams/{name}-{part}/records", trouble(3, ("b",), ms=more))
    for _ in range(2):
        reply = api.get("/v1/changes", scope=name, since=since)
        assert [(each["stream"], each["key"]) for each in reply["changes"]] == [
            (f"{name}-db", "b"),
            (f"{name}-web", "b"),
        ]
        assert (reply["changes"][0]["fields"][0]["name"], reply["warnings"]) == ("ms", [])
    assert len(api.get("/v1/changes", scope=name, since=since, limit=1)["changes"]) == 1
    assert [each["key"] for each in api.get("/v1/changes", stream=f"{name}-other", since=since)["changes"]] == ["b"]
    assert api.get("/v1/changes", scope=name)["changes"] == []
    api.get("/v1/changes", stream=f"{name}-none", status=404)
    api.get("/v1/changes", since=2, until=1, status=422)
