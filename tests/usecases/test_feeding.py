import pytest

from amiss.usecases.streams.feeding import _how_many_together
from amiss.usecases.streams.requests import FeedRequest


@pytest.mark.parametrize(
    ("waiting", "together"),
    [
        ([{}, {"idempotency_key": "a"}, {"idempotency_key": "b"}, {}], 4),
        ([{"idempotency_key": "a"}, {}, {"idempotency_key": "a"}], 2),
        ([{}, {"history": True}, {}], 1),
        ([{}, {}, {"learn": False}], 2),
        ([{}, {"ends_keys": True}, {}], 2),
        ([{"size": 10**6}, {}], 1),
        ([{}, {"size": 10**6}], 1),
        ([{}] * 1000, 256),
    ],
)
def test_which_requests_may_share_a_commit(waiting, together):
    assert _how_many_together([FeedRequest(None, **{"size": 1} | request) for request in waiting]) == together
