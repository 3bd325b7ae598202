import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from amiss.errors import Unavailable, Unusable
from amiss.usecases.streams.lines import Lines
from tests.support.processes import eventually


def served(requests, error=None):
    """Each joins the line while the first is being served. `error` is raised for any group that has "bad" in it."""
    groups, go_on = [], threading.Event()

    def serve(name, together):
        groups.append(list(together))
        go_on.wait()
        if "bad" in together:
            raise error
        return [request.upper() for request in together]

    lines = Lines(lambda waiting: min(len(waiting), 3), serve)
    with ThreadPoolExecutor(len(requests)) as callers:
        calls = []
        for request in requests:
            calls.append(callers.submit(lines.join, "stream", request))
            eventually(lambda: groups and len(lines._lines["stream"]) == len(calls))
        go_on.set()
    assert not lines._lines
    return groups, [call.exception() or call.result() for call in calls]


def test_those_that_wait_are_served_together_and_in_order():
    assert served("abcdef") == ([["a"], ["b", "c", "d"], ["e", "f"]], list("ABCDEF"))


def test_a_refusal_is_only_for_the_request_that_caused_it():
    error = Unusable()
    assert served(["a", "b", "bad", "c", "d"], error)[1] == ["A", "B", error, "C", "D"]


@pytest.mark.parametrize("error", [Unavailable(), KeyError()])
def test_requests_that_may_have_been_applied_are_never_served_again(error):
    groups, results = served(["a", "b", "bad", "c", "d"], error)
    assert groups == [["a"], ["b", "bad", "c"], ["d"]]
    assert results == ["A", error, error, error, "D"]


def test_a_request_that_is_interrupted_while_it_waits_holds_up_nobody():
    def serve(name, together):
        if together == ["first"]:
            with patch.object(threading.Event, "wait", side_effect=InterruptedError), pytest.raises(InterruptedError):
                lines.join(name, "interrupted")
        return together

    lines = Lines(len, serve)
    assert lines.join("stream", "first") == "first"
    assert not lines._lines
