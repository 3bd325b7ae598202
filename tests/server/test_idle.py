import gevent
from gevent.event import Event

from amiss.server.idle import IdleConnections


def connection(idle, arrival):
    request = None
    with idle:
        request = arrival.wait()
    gevent.sleep(0.01)
    return "served" if request else "closed"


def test_a_request_that_arrives_as_its_connection_is_dismissed_is_served():
    idle, arrivals = IdleConnections(most=10), [Event(), Event()]
    connections = [gevent.spawn(connection, idle, arrival) for arrival in arrivals]
    gevent.sleep(0.001)
    arrivals[0].set()
    idle.close_after(0)
    assert [each.get(timeout=5) for each in connections] == ["served", "closed"]
