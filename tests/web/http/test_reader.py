import random

import pytest

from crawl_assets.web.http import HttpFailure
from crawl_assets.web.http.reader import MAX_HEAD_BYTES, ResponseReader

OK = b"HTTP/1.1 200 OK\r\n"
EMPTY = b"Content-Length: 0\r\n\r\n"
ABC = b"Content-Length: 3\r\n\r\nabc"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"

# Bytes sent before the close: body, cut, whether the connection could be used again.
FRAMINGS = {
    OK + ABC: (b"abc", None, True),
    OK + ABC + b"def": (b"abc", None, False),
    OK + b"Content-Length: 10\r\n\r\nabc": (b"abc", "truncated", False),
    OK + b"Content-Length: 3\r\n" + ABC: (b"abc", None, True),
    OK + b"Content-Length: 3, 03\r\n\r\nabc": (b"abc", None, True),
    OK + b"Content-Length: -1\r\n\r\nabc": (b"abc", None, False),
    OK + b"Connection: x\r\nConnection: Close\r\n" + ABC: (b"abc", None, False),
    OK + b"\r\nabc": (b"abc", None, False),
    OK + b"Content-Length: 8\r\n\r\n12345678": (b"12345678", None, True),
    OK + b"Content-Length: 9\r\n\r\n123456789": (b"12345678", "too_large", False),
    OK + b"\r\n12345678": (b"12345678", None, False),
    OK + b"\r\n123456789": (b"12345678", "too_large", False),
    b"HTTP/1.0 200 OK\r\n" + ABC: (b"abc", None, False),
    b"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n" + ABC: (b"abc", None, True),
    b"\r\nHTTP/1.1 999\nContent-Length: 3\n\nabc": (b"abc", None, True),
    b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 X\r\nLink: a\r\n\r\n" + OK + ABC: (b"abc", None, True),
    b"HTTP/1.1 304 Same\r\nContent-Length: 3\r\n\r\n": (b"", None, True),
    b"HTTP/1.1 204 None\r\nContent-Length: 3\r\n\r\n": (b"", None, False),
    CHUNKED + b"1\r\na\r\n2;x=y\r\nbc\r\n0\r\n\r\n": (b"abc", None, True),
    CHUNKED + b"3 \nabc\n0\nExpires: 0\n\n": (b"abc", None, True),
    CHUNKED + b"3\r\nabc\r\n0\r\n": (b"abc", None, False),
    CHUNKED + b"3\r\nabc\r\n0\r\n\r\nx": (b"abc", None, False),
    CHUNKED + b"3\r\nabc\r\n": (b"abc", "truncated", False),
    CHUNKED + b"3\r\nabc0\r\n\r\n": (b"abc", "truncated", False),
    CHUNKED + b"<p>not chunked\n": (b"", "truncated", False),
    CHUNKED + b"8\r\n12345678\r\n0\r\n\r\n": (b"12345678", None, True),
    CHUNKED + b"8\r\n12345678\r\n1\r\n9\r\n0\r\n\r\n": (b"12345678", "too_large", False),
    OK + b"Content-Length: 1\r\n" + CHUNKED[len(OK) :] + b"2\r\nab\r\n0\r\n\r\n": (
        b"ab",
        None,
        False,
    ),
}


def read(data, step=None, max_body=8, method="GET"):
    reader = ResponseReader(method, max_body, "127.0.0.1")
    for at in range(0, len(data), step or len(data)):
        reader.feed(data[at : at + (step or len(data))])
    return reader.response and reader.finish(), reader.is_reusable


@pytest.mark.parametrize("data", FRAMINGS)
def test_framing_is_the_same_however_the_bytes_are_split(data):
    for step in range(1, len(data) + 1):
        response, is_reusable = read(data, step)
        assert (response.body, response.cut, is_reusable) == FRAMINGS[data], step


def test_an_answer_to_head_has_no_body():
    response, is_reusable = read(OK + b"Content-Length: 3\r\n\r\n", method="HEAD")
    assert (response.body, response.cut, is_reusable) == (b"", None, True)


@pytest.mark.parametrize(
    ("lines", "headers"),
    [
        (b"X-A: \x94", [("X-A", "\x94")]),
        (b"X-A: voil\xc3\xa0", [("X-A", "voil\xc3\xa0")]),
        (b"X-A: 1\r\n 2\r\n\t3", [("X-A", "1 2 3")]),
        (b"X-A: " + b"v" * 20_000, [("X-A", "v" * 20_000)]),
        (b"X Bad: 1\r\nX-A : 2\r\nno colon", [("X Bad", "1"), ("X-A", "2")]),
        (b"X-A: 1\r2\x003", [("X-A", "1 2 3")]),
    ],
    ids=range(6),
)
def test_odd_headers_are_read_with_their_body(lines, headers):
    response, _ = read(OK + lines + b"\r\n" + ABC)
    assert (response.headers[:-1], response.body) == (headers, b"abc")


def test_a_repeated_header_keeps_every_value():
    response, _ = read(OK + b"Set-Cookie: a\r\nset-cookie: b\r\n" + EMPTY)
    assert (response.fields["set-cookie"], response.all("SET-COOKIE")) == ("a", ["a", "b"])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"SSH-2.0", "protocol"),
        (b"HTTP/1.1 2000 OK\r\n\r\n", "protocol"),
        (OK + b"Content-Length: 4\r\n" + ABC, "protocol"),
        (OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n", "protocol"),
        (OK + b"X: " + b"v" * MAX_HEAD_BYTES, "headers_too_large"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 11_000, "headers_too_large"),
        (b"\r\n" * MAX_HEAD_BYTES, "headers_too_large"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("step", [None, 1000])
def test_an_unusable_head_fails_with_a_reason(data, reason, step):
    with pytest.raises(HttpFailure) as caught:
        read(data, step)
    assert caught.value.reason == reason


def test_damaged_responses_never_crash_and_never_depend_on_the_split():
    def outcome(data, step):
        try:
            return read(data, step)
        except HttpFailure as failure:
            return failure.reason

    chance = random.Random(1)
    for _ in range(5000):
        data = bytearray(chance.choice(list(FRAMINGS)))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 1)] = chance.choices(b"\r\n :;,0f\0\xb2", k=at % 3)
        assert outcome(bytes(data), None) == outcome(bytes(data), chance.randint(1, 9)), data
