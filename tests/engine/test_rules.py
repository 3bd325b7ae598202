import numpy as np

from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.rules import Rules

SETTINGS = {
    "key_field": ["service", "host"],
    "fields": ["cpu", "ms"],
    "ceiling": {"cpu": 1},
    "unit": {"ms": "ms"},
    "labels": {"team": "shop"},
    "annotations": {"runbook_url": "https://wiki.example/{team}/{service}", "note": '{key} {other} {"a": 1}'},
    "rules": [
        {"match": "db,*", "ceiling": {"ms": 50}, "floor": 0, "page": "always", "unit": {"cpu": "ratio"}},
        {"match": "mail,*", "annotations": {"note": "{host}"}},
    ],
}


def test_a_rule_changes_only_what_it_names():
    rules = Rules(Definition().changed(SETTINGS))
    policies = rules.policies_of(["web,1", "db,1"], {})
    np.testing.assert_array_equal(rules.ceilings[policies], [[1, np.nan], [1, 50]])
    np.testing.assert_array_equal(rules.floors[policies], [[np.nan, np.nan], [0, 0]])
    shown = [(each.page, each.units) for each in map(rules.presentation, policies)]
    assert shown == [("auto", {"ms": "ms"}), ("always", {"cpu": "ratio", "ms": "ms"})]
    assert (rules.has_limits, Rules(Definition()).has_limits) == (True, False)


def test_annotations_are_filled_in_once_and_other_braces_stay():
    rules = Rules(Definition().changed(SETTINGS))
    assert rules.annotations("web,{team}", rules.policy_for("web,{team}")) == {
        "runbook_url": "https://wiki.example/shop/web",
        "note": 'web,{team} {other} {"a": 1}',
    }
    assert rules.annotations("mail,7", rules.policy_for("mail,7"))["note"] == "7"


def test_a_value_is_percent_encoded_only_within_an_address():
    texts = {
        "runbook_url": "wiki.example/a b?q={key}",
        "dashboard_url": "{board}",
        "note": "{key} is at http://{instance}/d?q={key}&x=1 or ask {instance}",
    }
    labels = {"instance": "db:9100", "board": "https://example.org/d?a=1"}
    rules = Rules(Definition().changed({"annotations": texts, "labels": labels}))
    assert rules.annotations('a{b="c &d/#"}', 0) == {
        "runbook_url": "wiki.example/a b?q=a%7Bb%3D%22c%20%26d%2F%23%22%7D",
        "dashboard_url": "https://example.org/d?a=1",
        "note": 'a{b="c &d/#"} is at http://db:9100/d?q=a%7Bb%3D%22c%20%26d%2F%23%22%7D&x=1 or ask db:9100',
    }
