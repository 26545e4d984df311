import base64
import gzip
import json
import re
import socket
from urllib.parse import parse_qs, quote_plus

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.proxy import Proxy
from tests.support.server import Raw, Reply

pytestmark = pytest.mark.slow

VALUES = {"key": "k3y-Zebra-91", "basic": "b4sic/Otter+22", "form": "f0rm Lynx&33"}
PROXY_LOGIN = "pat:pr0xy-Heron-44"
FORM = "<form method=post action=/login><input name=user><input type=password name=pw></form>"


def secret(*arguments, input=b""):
    return CliRunner().invoke(app, ["secret", *arguments], input=input, catch_exceptions=False)


def revealed(crawler, name, job="any"):
    with open_home(crawler.home) as home:
        return home.vault.reveal(name, job)


def contents(folder):
    """Each file's bytes as they lie, and again with their compression undone."""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield path, path.read_bytes()
        if path.suffix == ".gz":
            yield path, gzip.decompress(path.read_bytes())
        elif path.suffix == ".parquet":
            yield path, repr(pq.ParquetFile(path).read().to_pylist()).encode()


@pytest.mark.parametrize(
    "raw",
    [
        " pä ss".encode(),
        " pä ss\n".encode(),
        " pä ss\r\n".encode("utf-8-sig"),
        " pä ss\r\n".encode("utf-16"),
    ],
)
def test_a_value_is_the_same_however_it_was_saved(crawler, raw):
    assert secret("set", "word", input=raw).output == "Set word for every job\n"
    assert revealed(crawler, "word") == " pä ss"


def test_a_jobs_own_secret_wins_and_no_other_job_can_use_it(crawler):
    secret("set", "word", "--job", "shop", input=b"own")
    with pytest.raises(InputError, match="crawl secret set word"):
        revealed(crawler, "word", "news")
    secret("set", "word", input=b"shared")
    assert [revealed(crawler, "word", job) for job in ("shop", "news")] == ["own", "shared"]
    listed = json.loads(secret("list", "--format", "json").output)
    assert [(row["name"], row["job"]) for row in listed] == [("word", None), ("word", "shop")]
    secret("remove", "word")
    with pytest.raises(InputError, match="There is one for job shop"):
        secret("remove", "word")
    assert revealed(crawler, "word", "shop") == "own"


def test_a_replaced_value_leaves_no_trace_even_sealed(crawler):
    secret("set", "word", input=b"old" * 3000)
    with open_home(crawler.home) as home:
        sealed = home.ledger.secrets.sealed("word", "any").encode()
    secret("set", "word", input=b"new")
    pieces = [sealed[start : start + 40] for start in range(40, len(sealed) - 40, 1000)]
    assert not [path for path, data in contents(crawler.home) if any(p in data for p in pieces)]


@pytest.mark.parametrize(
    ("arguments", "raw", "cause"),
    [
        (["word", "hunter2"], b"x", "never an argument"),
        (["word=hunter2"], b"x", "standard input"),
        (["word"], b"\n", "empty"),
        (["word"], b"hunter2\xff", "UTF-8"),
        (["word"], b"hunter2" * 10_000, "64 KiB"),
        (["word", "--job", "shop.yaml"], b"x", "job's name"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused_without_being_repeated(crawler, arguments, raw, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        secret("set", *arguments, input=raw)
    assert "hunter2" not in str(refusal.value)
    assert not crawler.home.exists()


def test_the_key_can_live_elsewhere_and_a_wrong_one_is_named(crawler, monkeypatch):
    key = crawler.folder / "keys" / "crawl.key"
    monkeypatch.setenv("CRAWL_SECRET_KEY_FILE", str(key))
    secret("set", "first", input=b"value")
    assert key.stat().st_mode & 0o777 == 0o600
    assert not [path for path, data in contents(crawler.home) if key.read_bytes() in data]
    monkeypatch.delenv("CRAWL_SECRET_KEY_FILE")
    with pytest.raises(InputError, match="CRAWL_SECRET_KEY_FILE"):
        revealed(crawler, "first")
    assert "does not open first" in secret("set", "second", input=b"value").output


def basic(pair):
    return base64.b64encode(pair.encode()).decode()


def test_no_value_is_in_the_home_or_any_output_after_good_and_failing_crawls(crawler, serve):
    def log_in(hit):
        if parse_qs(hit.body.decode()).get("pw") == [VALUES["form"]]:
            return Reply(status=303, headers={"Location": "/", "Set-Cookie": "session=1"})
        return FORM

    routes = {"/": page("/500", "/junk", "/401"), "/500": Reply(status=500)}
    routes |= {"/junk": Raw(b"not http\r\n\r\n"), "/401": Reply(status=401)}
    keyed, guarded, proxied = (serve(routes, host=f"127.0.0.{n}") for n in (1, 2, 3))
    formed = serve({"/": page(), "/login": log_in}, host="127.0.0.4")
    refusing = serve({"/login": FORM}, host="127.0.0.5")
    by_get = serve({"/login": FORM.replace("post", "get")}, host="127.0.0.6", fallback=FORM)
    denied, unreached, unused = (serve(routes, host=f"127.0.0.{n}") for n in (7, 8, 9))

    def form(site):
        fields = {"user": "ann", "pw": "!secret form"}
        return {"login": {"form": {"url": site.url("/login"), "fields": fields}}}

    def run(sites, exits):
        start = [site.url() for site in sites]
        path = crawler.job_file(
            *start, sites={site.host: keys for site, keys in sites.items()}, fetch={"retries": 0}
        )
        path.write_text(re.sub(r'"(!secret \w+)"', r"\1", path.read_text()))
        return crawler.cli("run", path, "--journal", crawler.folder / "lines", exits=exits)

    with Proxy(PROXY_LOGIN) as proxy, Proxy("other:login") as strict, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        values = VALUES | {
            "proxy": proxy.url(PROXY_LOGIN),
            "strict": strict.url(PROXY_LOGIN),
            "closed": f"http://{PROXY_LOGIN}@127.0.0.1:{closed.getsockname()[1]}",
            "malformed": f"http://{PROXY_LOGIN}",
            "two_lines": f"{VALUES['key']}\nmore",
        }
        for name, value in values.items():
            secret("set", name, input=value.encode())
        working = {
            keyed: {"fetch": {"headers": {"X-Plain": "!secret key"}}},
            guarded: {"login": {"basic": {"username": "ann", "password": "!secret basic"}}},
            proxied: {"fetch": {"proxy": "!secret proxy"}},
            formed: form(formed),
        }
        failing = {
            refusing: form(refusing),
            by_get: form(by_get),
            denied: {"fetch": {"proxy": "!secret strict"}},
            unreached: {"fetch": {"proxy": "!secret closed"}},
        }
        outputs = [
            run(working, 0),
            run(failing, None),
            run({unused: {"fetch": {"proxy": "!secret malformed"}}}, 2),
            run({unused: {"fetch": {"headers": {"X-Plain": "!secret two_lines"}}}}, 2),
            crawler.cli("doctor", exits=None),
        ]

    assert keyed.hits[-1].headers["x-plain"] == VALUES["key"]
    assert guarded.hits[-1].headers["authorization"] == f"Basic {basic('ann:' + VALUES['basic'])}"
    assert formed.hits[-1].headers["cookie"] == "session=1"
    assert proxied.paths() and strict.hits and refusing.hits[-1].body
    assert any(quote_plus(VALUES["form"]) in path for path in by_get.paths())
    plain = [*VALUES.values(), PROXY_LOGIN.partition(":")[2]]
    forms = [*plain, *map(quote_plus, plain), basic(PROXY_LOGIN), basic("ann:" + VALUES["basic"])]
    searched = list(contents(crawler.folder))
    searched += [(done.args, (done.stdout + done.stderr).encode()) for done in outputs]
    assert any(b"X-Plain: [withheld]" in data for _, data in searched)
    assert [(at, text) for at, data in searched for text in forms if text.encode() in data] == []
