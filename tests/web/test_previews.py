"""ETags, and what a change of settings would forget."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.remote_write import series, write
from tests.support.streams import START, telemetry, warmed_up


def etag_of(api, stream):
    return api.send("GET", stream).headers["ETag"]


def forgotten(api, stream, settings):
    return {loss["setting"]: loss["what"] for loss in api.post(f"{stream}/preview", settings)["forgets"]}


def with_series(api, stream, *names):
    api.put(stream, {})
    samples = [(1000 * (START + 60 * step), step**2) for step in range(30)]
    write(api, stream, *(series({"__name__": name}, *samples) for name in names))


def test_the_etag_follows_the_settings_and_not_the_records(anywhere, stream):
    first = anywhere.send("PUT", stream, {"key_field": "host"}).headers["ETag"]
    anywhere.post(f"{stream}/records", telemetry(5))
    assert etag_of(anywhere, stream) == first
    put_back = anywhere.send("PUT", stream, anywhere.get(stream), headers={"If-Match": first})
    assert put_back.headers["ETag"] == first
    second = anywhere.send("PUT", stream, {"warm_up": 50}, headers={"If-Match": f'"x", W/{first}'}).headers["ETag"]
    assert first != second == etag_of(anywhere, stream)
    for method in ("PUT", "DELETE"):
        assert "changed" in anywhere.refusal(412, method, stream, {"warm_up": 9}, headers={"If-Match": first})
    anywhere.refusal(412, "PUT", stream, {"warm_up": 9}, headers={"If-None-Match": "*"})
    assert anywhere.get(f"{stream}/settings") == {"key_field": "host", "warm_up": 50}

    anywhere.delete(stream, headers={"If-Match": second})
    assert "deleted" in anywhere.refusal(412, "PUT", stream, {}, headers={"If-Match": "*"})
    anywhere.refusal(404, "GET", stream)
    anywhere.put(stream, {"key_field": "host"}, headers={"If-None-Match": "*"}, status=201)
    assert etag_of(anywhere, stream) != first


def test_of_edits_that_race_exactly_one_is_saved(api, stream):
    seen = {"If-Match": api.send("PUT", stream, {}).headers["ETag"]}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda count: api.send("PUT", stream, {"warm_up": count}, headers=seen), range(6)))
    statuses = [reply.status_code for reply in replies]
    assert sorted(statuses) == [200] + [412] * 5
    assert api.get(stream)["warm_up"] == statuses.index(200)


def test_a_preview_tells_what_would_be_forgotten_and_changes_nothing(api, stream):
    assert api.post(f"{stream}/preview", {"warm_up": 5})["etag"] is None
    warmed_up(api, stream, "ab")
    before = api.get(stream)
    preview = api.post(f"{stream}/preview", {"adapt_after": "1h", "warm_up": 200, "fields": ["ms", "cpu"]})
    assert preview["changes"] == [{"setting": "adapt_after", "old": 86_400, "new": 3600}]
    assert (f'"{preview["etag"]}"', preview["forgets"]) == (etag_of(api, stream), [])
    assert forgotten(api, stream, {"fields": ["cpu", "ms", "disk"], "expire_after": "1d", "season": "none"}) == {}
    assert forgotten(api, stream, {"fields": ["cpu", "sm"], "expire_after": 1e-6}) == {
        "fields": "all that was learned of 'ms', with its history, in 2 keys",
        "expire_after": "2 keys from which nothing has come for that long",
    }
    conflict = api.post(f"{stream}/preview", {"key_field": "pod"})
    assert conflict["conflict"] == api.refusal(409, "PUT", stream, {"key_field": "pod"})
    assert "2 keys" in conflict["forgets"][0]["what"]
    assert "timezone" in api.refusal(422, "POST", f"{stream}/preview", {"key_field": "pod", "timezone": "Mars"})
    assert api.get(stream) == before


@pytest.mark.parametrize(
    ("query", "forgets"),
    [('sum(up{a="b #c"}) \n', False), ('sum( # all\n up{ a = "b #c" })', False), ('sum(up{a="b  #c"})', True)],
)
def test_a_query_forgets_just_when_the_preview_says_so(api, stream, query, forgets):
    with_series(api, stream, "load")
    api.put(stream, {"query": 'sum(up{a="b #c"})'})
    assert ("query" in forgotten(api, stream, {"query": query})) == forgets
    assert api.put(stream, {"query": query})["keys"] == (0 if forgets else 1)


def test_a_rule_that_turns_a_counter_into_a_gauge_is_a_loss(api, stream):
    with_series(api, stream, "sent_total", "lost_total")
    assert forgotten(api, stream, {"rules": [{"match": "*", "type": "counter"}]}) == {}
    assert "1 key " in forgotten(api, stream, {"rules": [{"match": "sent*", "type": "gauge"}]})["rules"]


def test_matches_are_counted_and_a_rule_that_cannot_apply_is_named(api, stream):
    warmed_up(api, stream, ["web-1", "web-2", "db"])
    assert api.get(f"{stream}/matches", match="web-*") == {"matched": 2, "keys": 3}
    rules = [{"match": match} for match in ("web-1", "web*", "w*", "web-*-a")]
    (warning,) = api.post(f"{stream}/preview", {"rules": rules})["warnings"]
    assert warning == "rules[3] never applies, because the rule for 'web*' comes before it"
