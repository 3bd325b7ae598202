"""HTTP as it goes over the wire."""

import http.client
import re
import socket

import pytest

from amiss.server import exchange


def conversation(service, *requests):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(b"".join(f"{each}\r\nHost: localhost\r\n\r\n".encode() for each in requests))
        return connection.makefile("rb").read()


def test_requests_in_a_row_get_their_replies_until_one_asks_to_close(service):
    heard = conversation(
        service,
        "HEAD /health/live HTTP/1.1",
        "GET /health/%6Cive HTTP/1.0\r\nConnection: keep-alive",
        "GET /health/live HTTP/1.1\r\nConnection: close",
        "GET /health/live HTTP/1.1",
    )
    replies = [reply.split(b"\r\n\r\n") for reply in heard.split(b"HTTP/1.1 200 OK\r\n")[1:]]
    assert [body for _, body in replies] == [b"", b'{"status":"ok"}', b'{"status":"ok"}']
    assert [b"Connection: close" in head for head, _ in replies] == [False, False, True]
    assert all(b"Content-Length: 15" in head and b" GMT\r\n" in head for head, _ in replies)


def test_a_client_that_waits_for_leave_to_send_gets_it(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(
            b"POST /v1/cluster/isodata?threshold=1 HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: 5\r\nExpect: 100-continue\r\n\r\n"
        )
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"[1,9]")
        assert connection.recv(100).startswith(b"HTTP/1.1 200 OK")


CLUSTER = "POST /v1/cluster/isodata?threshold=1 HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
UPGRADE = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
SIZED = "Content-Length: 5\r\n\r\n[1,9]"
CHUNKED = "Transfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n3\r\n,9]\r\n0\r\nContent-Encoding: gzip\r\n\r\n"
LAST = "GET /health/live HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


def statuses(service, text, piece_size=1 << 20):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(text), piece_size):
            connection.sendall(text[start : start + piece_size].encode())
        return list(map(int, re.findall(rb"HTTP/1.1 (\d+) ", connection.makefile("rb").read())))


@pytest.mark.parametrize("piece_size", [1, 1 << 20])
@pytest.mark.parametrize("body", [SIZED, CHUNKED], ids=["sized", "chunked"])
@pytest.mark.parametrize("offer", ["", UPGRADE], ids=["plain", "offering HTTP/2"])
def test_a_body_is_read_however_it_is_framed_and_cut(service, offer, body, piece_size):
    assert statuses(service, (CLUSTER + offer + body) * 2 + LAST, piece_size) == [200, 200, 200]


def test_a_body_that_nobody_reads_is_passed_over(service):
    unread = "POST /nowhere HTTP/1.1\r\nHost: localhost\r\nContent-Length: 600000\r\n\r\n" + LAST.ljust(600_000)
    assert statuses(service, unread + CLUSTER + SIZED + LAST) == [404, 200, 200]


@pytest.mark.parametrize(
    ("status", "request_"),
    [
        (400, CLUSTER + "Content-Length: 5\r\n" + CHUNKED),
        (400, CLUSTER + "Content-Length: 6\r\n" + SIZED),
        (400, CLUSTER + "Host: elsewhere\r\n" + SIZED),
        (400, CLUSTER + "Expect: nothing\r\n" + SIZED),
        (400, CLUSTER + CHUNKED.replace("chunked", "gzip, chunked")),
        (400, CLUSTER + CHUNKED.replace("3", "z")),
        (400, CLUSTER.replace("1.1", "1.0") + CHUNKED),
        (414, f"GET /{'a' * 9000} HTTP/1.1\r\n\r\n"),
    ],
    ids=["two framings", "two lengths", "two hosts", "expectation", "coding", "bad chunk", "old chunks", "long URL"],
)
def test_a_doubtful_request_is_refused_in_its_turn_and_ends_the_connection(service, status, request_):
    assert statuses(service, CLUSTER + SIZED + request_ + LAST) == [200, status]


def test_endless_headers_are_refused(service):
    assert statuses(service, "GET / HTTP/1.1\r\nCookie: ".ljust((1 << 17) + 1, "a")) == [431]


def test_a_header_with_an_underscore_does_not_pass_for_another(service):
    assert statuses(service, CLUSTER + "Content_Encoding: gzip\r\n" + SIZED + LAST) == [200, 200]


def answered(status, headers, pieces, protocol="HTTP/1.1"):
    def application(environ, start_response):
        start_response(status, headers)
        return pieces

    ours, theirs = socket.socketpair()
    with ours, theirs:
        stays = exchange.answer(application, {"REQUEST_METHOD": "GET", "SERVER_PROTOCOL": protocol}, ours, lambda: True)
        ours.close()
        reply = http.client.HTTPResponse(theirs)
        reply.begin()
        return stays, reply.chunked, reply.read()


@pytest.mark.parametrize("pieces", [[], [b"one", b"", b"x" * 17]])
def test_a_body_of_unknown_length_goes_in_chunks_or_ends_with_its_connection(pieces):
    assert answered("200 OK", [], iter(pieces)) == (True, True, b"".join(pieces))
    assert answered("200 OK", [], iter(pieces), "HTTP/1.0") == (False, False, b"".join(pieces))
    assert answered("204 No Content", [], iter(pieces)) == (True, False, b"")


def test_a_line_break_cannot_enter_a_header():
    with pytest.raises(ValueError, match="line break"):
        answered("200 OK", [("Location", "/a\r\nSet-Cookie: b")], [])
