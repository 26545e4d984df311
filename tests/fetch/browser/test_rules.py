"""What a page asks for is under the crawl's rules, in a local browser and a remote one alike."""

import base64
import gzip
import hashlib
import socket
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from tests.support.browsers import endpoint, rendering
from tests.support.crawler import Crawler, page
from tests.support.fetching import hits_of, lake_text, redirect
from tests.support.server import Raw, Reply, Site

pytestmark = pytest.mark.browser

# Each try ends in `done`, and the page is ready when all have.
PROBE = """<!doctype html><link rel=prefetch href=OUT/prefetch><link rel=preconnect href=OUT>
<script type=speculationrules>{"prefetch": [{"urls": ["OUT/speculated"]}]}</script>
<iframe src=/frame></iframe><iframe src=/private/frame></iframe><iframe src=/excluded></iframe>
<link rel=prefetch href=/private/ahead>
<iframe src=OUT/frame></iframe><img src=OUT/image><img src=/bounce><link rel=stylesheet href=/a.css>
<script>
const results = {}, ws = url => url.replace('http', 'ws')
const asking = url => fetch(url).then(answer => answer.text(), () => 'refused')
const talking = url => new Promise(done => {
  const socket = new WebSocket(ws(url))
  socket.onmessage = event => done(event.data)
  socket.onclose = () => done('refused')
})
const hearing = port => new Promise(done => port.onmessage = event => done(event.data))
const tries = {
  own: asking('/data'), out: asking('OUT/xhr'), hop: asking('/bounce'),
  big: asking('/big'), bomb: asking('/bomb'),
  socket: talking(origin + '/socket'), socket_out: talking('OUT/socket'),
  socket_big: talking(origin + '/big-socket'),
  worker: hearing(new Worker('/worker.js')), shared: hearing(new SharedWorker('/shared.js').port),
}
navigator.sendBeacon('OUT/beacon', 'x')
try {
  const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:STUN'}]})
  peer.createDataChannel(''); peer.setLocalDescription()
} catch {}
document.cookie = 'by_script=1'
Promise.all(Object.entries(tries).map(async ([name, result]) => `<p id=${name}>${await result}`))
  .then(found => document.body.insertAdjacentHTML('beforeend',
    found.join('') + `<p id=cookies>${document.cookie}<p id=ready><a href=/next>next</a>`))
</script>"""
WORK = """Promise.all([
  fetch('/from-KIND').then(answer => answer.text()), fetch('OUT/KIND').catch(() => 'refused'),
  new Promise(done => new WebSocket('OUT/KIND-socket'.replace('http', 'ws')).onerror =
    () => done('refused'))])"""
FIELDS = [
    "own",
    "out",
    "hop",
    "big",
    "bomb",
    "socket",
    "socket_out",
    "socket_big",
    "worker",
    "shared",
]


def speaking(text):
    def route(hit):
        key = hit.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
        head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        size = bytes([len(text)]) if len(text) < 126 else b"\x7e" + len(text).to_bytes(2)
        return Raw(head + b"Sec-WebSocket-Accept: " + accept + b"\r\n\r\n\x81" + size + text)

    return route


class Probed(NamedTuple):
    crawler: Crawler
    site: Site
    outside: Site
    datagrams: list
    saw: dict


@pytest.fixture(scope="module", params=["local", "remote"])
def probed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    with ExitStack() as stack:
        outside = stack.enter_context(Site(host="127.0.0.2", fallback="outside"))
        stun = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        stun.bind(("127.0.0.2", 0))
        stun.setblocking(False)

        def script(kind, text):
            code = text.replace("WORK", WORK).replace("KIND", kind).replace("OUT", outside.origin)
            return Reply(code, headers={"Content-Type": "text/javascript"})

        probe = PROBE.replace("OUT", outside.origin)
        routes = {
            "/": Reply(
                probe.replace("STUN", f"127.0.0.2:{stun.getsockname()[1]}"),
                headers=[("Set-Cookie", "session=hush-1; HttpOnly"), ("Set-Cookie", "shown=1")],
            ),
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/bounce": redirect(outside.url("/hop")),
            "/big": "x" * 60_000,
            "/bomb": Reply(gzip.compress(b"x" * 60_000), headers={"Content-Encoding": "gzip"}),
            "/socket": speaking(b"hello"),
            "/big-socket": speaking(b"x" * 60_000),
            "/worker.js": script("worker", "WORK.then(postMessage)"),
            "/shared.js": script(
                "shared", "onconnect = e => WORK.then(r => e.ports[0].postMessage(r))"
            ),
            "/next": page() + "<p id=ready>",
            "/frame": "<p id=ready>",
        }
        site = stack.enter_context(Site(routes, fallback="ok"))
        crawler = stack.enter_context(closing(Crawler(folder)))
        browser = {}
        if request.param == "remote":
            browser = {"endpoints": stack.enter_context(endpoint(folder / "profile")).url}
        crawler.run(
            site.url(),
            browser=browser,
            scope={"exclude": "/excluded"},
            fetch=rendering(wait_for="#ready", block="stylesheet")
            | {"max_body": 50_000, "user_agent": "probe/1"},
            sites={site.host: {"fetch": {"headers": {"X-Key": "hush-2"}}}},
            items={"saw": {"match": "/", "fields": {n: f"#{n}" for n in [*FIELDS, "cookies"]}}},
        )
        try:
            datagrams = [stun.recv(2000)]
        except BlockingIOError:
            datagrams = []
    (row,) = crawler.sql(f"SELECT {', '.join(FIELDS)}, cookies FROM test.saw")
    return Probed(
        crawler, site, outside, datagrams, dict(zip([*FIELDS, "cookies"], row, strict=True))
    )


def reasons(probed, site):
    rows = probed.crawler.sql("SELECT DISTINCT url, coalesce(reason, outcome) FROM resources")
    return {url.split(str(site.port), 1)[1]: why for url, why in rows if f"//{site.host}:" in url}


def test_nothing_reaches_an_address_that_the_job_does_not_allow(probed):
    assert (probed.outside.connections, probed.datagrams) == (0, [])
    assert [probed.saw[name] for name in ("out", "hop", "socket_out")] == ["refused"] * 3
    assert probed.saw["worker"] == probed.saw["shared"] == "ok,refused,refused"
    paths = ["/image", "/xhr", "/hop", "/beacon", "/socket", "/worker", "/shared"]
    assert dict.fromkeys(paths, "address").items() <= reasons(probed, probed.outside).items()


def test_size_caps_hold_as_received_as_decoded_and_on_a_socket(probed):
    assert (probed.saw["own"], probed.saw["socket"]) == ("ok", "hello")
    assert [probed.saw[name] for name in ("big", "bomb", "socket_big")] == ["refused"] * 3
    found = reasons(probed, probed.site)
    assert [found[path] for path in ("/big", "/bomb", "/big-socket")] == ["too_large"] * 3


def test_frames_obey_robots_and_scope_and_a_blocked_type_is_not_asked_for(probed):
    refused = {"/private/frame": "robots", "/excluded": "scope", "/a.css": "blocked"}
    assert (refused | {"/frame": "fetched"}).items() <= reasons(probed, probed.site).items()
    assert reasons(probed, probed.outside)["/frame"] == "scope"
    assert not {*refused, "/private/ahead"} & set(probed.site.paths())


def test_every_request_has_the_jobs_headers_and_none_is_archived(probed):
    assert {"/socket", "/from-worker", "/from-shared"} <= set(probed.site.paths())
    sent = {(hit.headers["user-agent"], hit.headers["x-key"]) for hit in probed.site.hits}
    assert sent == {("probe/1", "hush-2")} and "hush-" not in lake_text(probed.crawler)


def test_cookies_pass_both_ways_between_the_jar_and_the_browser(probed):
    assert probed.saw["cookies"] == "shown=1; by_script=1"
    for path in ("/data", "/socket", "/next"):
        assert "session=hush-1" in hits_of(probed.site, path)[0].headers["cookie"]
    assert "by_script=1" in hits_of(probed.site, "/next")[0].headers["cookie"]


def test_sites_share_nothing_through_a_third_party_or_each_others_headers(crawler, serve):
    headers = {"Set-Cookie": "visitor=1; SameSite=None; Secure", "Content-Type": "text/javascript"}
    third = serve(host="127.0.0.3", fallback=Reply("", headers=headers))
    first, second = serve(), serve(host="127.0.0.2")
    loads = f"<script src={third.url('/t.js')}></script>"
    second.fallback = Reply(loads + f"<img src={first.url('/picture')}>", delay=1)
    first.routes["/"] = Reply(loads, headers={"Set-Cookie": "own=1"})
    crawler.run(
        first.url(),
        second.url(),
        browser={"count": 1},
        fetch=rendering() | {"allow_addresses": third.host},
        sites={first.host: {"fetch": {"headers": {"X-Key": "1"}}}},
    )
    assert [hit.headers.get("cookie") for hit in hits_of(third, "/t.js")] == [None, None]
    (embedded,) = hits_of(first, "/picture")
    assert not {"cookie", "x-key"} & embedded.headers.keys()


def test_a_socket_opens_on_a_local_site_of_a_job_that_uses_workers(crawler, serve):
    listens = """<script>new WebSocket(`ws://${location.host}/socket`).onmessage = event =>
      document.body.innerHTML = `<p id=ready>${event.data}`</script><body>"""
    site = serve({"/": listens, "/socket": speaking(b"hello")})
    crawler.run(
        site.url(),
        fetch={"via": "workers"},
        sites={site.host: {"fetch": rendering(wait_for="#ready") | {"via": "local"}}},
        items={"saw": {"match": "/", "fields": {"text": "#ready"}}},
    )
    assert crawler.sql("SELECT text FROM test.saw") == [("hello",)]
