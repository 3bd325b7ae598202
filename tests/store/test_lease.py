import random

import pytest

from amiss.errors import Unavailable
from amiss.store import log
from amiss.store.lease import Lease, NotOwner, end_lease, offer_to
from amiss.store.stream_keys import stream_keys

DEFINED = ("meta", "definition", "{}")
LARGE = [random.Random(number).randbytes(1 << 20) for number in range(20)]


def taken(connection, name, worker):
    lease = Lease(connection, name, worker)
    assert lease.take() == lease.token
    return lease


def logged(connection, name):
    return list(log.read_entries(connection, name))


def test_an_owner_that_was_deposed_writes_nothing_and_knows_it(connection, name):
    first = taken(connection, name, "a")
    first.commit([DEFINED, log.append(b"one")])
    assert Lease(connection, name, "b").take() == first.token
    assert end_lease(connection, name, first.token) > 0
    taken(connection, name, "b").commit([log.append(b"two")])
    for late in (
        first.confirm,
        lambda: first.commit([log.append(b"late")]),
        lambda: first.commit(map(log.append, LARGE)),
    ):
        with pytest.raises(NotOwner):
            late()
    assert logged(connection, name) == [b"one", b"two"]


def test_an_offer_fences_the_giver_and_keeps_the_stream_for_its_successor(connection, name):
    first = taken(connection, name, "a")
    first.commit([DEFINED, log.append(b"one")])
    first.offer("b")
    # A caller that lost the giver's reply must still learn that its call may have been stored.
    assert end_lease(connection, name, first.token) < 60
    with pytest.raises(NotOwner):
        first.commit([log.append(b"late")])
    assert Lease(connection, name, "c").take() == offer_to("b")
    second = taken(connection, name, "b")
    first.offer("c")
    end_lease(connection, name, offer_to("b"))
    second.commit([log.append(b"two")])
    assert (second.was_offered, logged(connection, name)) == (True, [b"one", b"two"])


def test_ending_a_lease_tells_how_long_it_was_idle_whatever_its_successor_wrote(server, connection, name):
    first = taken(connection, name, "a")
    first.commit([DEFINED])
    server.client.hincrby(stream_keys(name).meta, "committed_at", -60_000_000)
    assert end_lease(connection, name, first.token) >= 60
    second = taken(connection, name, "b")
    second.commit([log.append(b"two")])
    assert end_lease(connection, name, first.token) >= 60
    second.confirm()
    assert end_lease(connection, name, second.token) < 60


def test_an_owner_that_is_ahead_of_redis_is_fenced_off_under_its_own_token(server, connection, name):
    lease = taken(connection, name, "a")
    before = server.client.dump(stream_keys(name).meta)
    lease.commit([DEFINED])
    server.client.restore(stream_keys(name).meta, 0, before, replace=True)
    with pytest.raises(NotOwner):
        lease.commit([log.append(b"builds on what was lost")])


class Stops:
    """A connection whose worker is killed after so many scripts."""

    def __init__(self, connection, scripts):
        self._connection, self.scripts = connection, scripts

    def script(self, *arguments, **options):
        self.scripts -= 1
        if self.scripts < 0:
            raise Unavailable("killed")
        return self._connection.script(*arguments, **options)


@pytest.mark.parametrize(("scripts", "took_effect"), [(1, False), (10, False), (11, True), (15, True), (20, True)])
def test_a_commit_of_many_steps_is_whole_or_nothing_wherever_its_worker_stops(
    server, connection, name, scripts, took_effect
):
    stopping = Stops(connection, 1000)
    lease = taken(stopping, name, "a")
    lease.commit([DEFINED])
    stopping.scripts = scripts
    with pytest.raises(Unavailable):
        lease.commit(map(log.append, LARGE))
    end_lease(connection, name, lease.token)
    taken(connection, name, "b")
    assert logged(connection, name) == (LARGE if took_effect else [])
    assert not server.client.exists(stream_keys(name).staged)


def test_trimming_keeps_all_that_was_committed_after_a_position(connection, name):
    lease = taken(connection, name, "a")
    lease.commit([log.append(b"1"), log.append(b"2")])
    position = lease.position
    lease.commit([log.append(b"3"), log.append(b"4")])
    lease.commit([log.append(b"5"), log.trim(position)])
    assert logged(connection, name) == [b"3", b"4", b"5"]
