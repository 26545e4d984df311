import pytest
import trustme

from tests.support.crawler import page
from tests.support.fetching import hits_of, in_turn
from tests.support.server import LoopbackServer, Raw, Reply, ca_file, read_request

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


class ClosingSite(LoopbackServer):
    """Its bodies have no length. Only /polite ends with a closure alert."""

    def serve(self, peer, stream, number):
        hit = read_request(stream)
        peer.sendall(HEAD + b"\r\n<h1>whole</h1>")
        if hit.path == "/polite":
            peer.unwrap()


def test_a_tls_body_that_just_stops_is_read_and_marked(crawler, tmp_path):
    authority = trustme.CA()
    with ClosingSite(tls=authority) as site:
        crawler.run(
            f"{site.origin}/polite",
            f"{site.origin}/rude",
            fetch={"ca_file": ca_file(authority, tmp_path)},
            items={"it": {"fields": {"name": "h1"}}},
        )
    assert crawler.outcomes() == {"/polite": "fetched", "/rude": "fetched:unconfirmed"}
    assert crawler.sql("SELECT name FROM test.it") == [("whole",), ("whole",)]


@pytest.mark.usefixtures("no_back_off")
def test_a_bad_length_and_a_408_are_tried_again(crawler, serve):
    site = serve(
        {
            "/robots.txt": in_turn(Reply(status=408), Reply("User-agent: *\nDisallow: /no")),
            "/length": in_turn(Raw(HEAD + b"Content-Length: 5000x\r\n\r\n<p>cut"), page()),
            "/right": Raw(HEAD + b"Content-Length: 3;\r\n\r\nabc"),
            "/slow": in_turn(Reply(status=408), page()),
        }
    )
    crawler.run(*map(site.url, ("/length", "/right", "/slow", "/no")))
    assert crawler.outcomes() == {
        "/length": "fetched",
        "/right": "fetched:unconfirmed",
        "/slow": "fetched",
        "/no": "skipped:robots",
    }
    assert len(hits_of(site, "/length")) == len(hits_of(site, "/slow")) == 2
