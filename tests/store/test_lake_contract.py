"""What every lake promises."""

import base64
import hashlib
import io
import random
import re
import threading

import httpx
import pytest
from urllib3 import HTTPResponse

from crawl_assets import retry
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store import warehouse
from crawl_assets.store.lake import interface, objects, open_lake
from tests.support import services

DATA = random.Random(1).randbytes(3 * 2**20)


def address(kind, monkeypatch):
    env = getattr(services, kind)().fresh()
    services.use(monkeypatch, env)
    return env["CRAWL_LAKE_URL"]


@pytest.fixture(params=["folder", *services.tiered("s3", "gcs")])
def lake(request, tmp_path, monkeypatch):
    url = tmp_path / "lake" if request.param == "folder" else address(request.param, monkeypatch)
    opened = open_lake(str(url), lambda: tmp_path / "scratch")
    opened.check_format()
    return opened


@pytest.fixture
def elsewhere(lake, tmp_path):
    """The same lake, as a process with another home sees it."""
    return open_lake(lake.url, lambda: tmp_path / "other")


def write(lake, path, data):
    with lake.create(path) as local:
        local.write_bytes(data)


def test_a_file_is_read_whole_and_by_any_range(lake, elsewhere, monkeypatch):
    path = "crawl=a.1/warc/é +%41.warc.gz"
    write(lake, path, DATA)
    assert (elsewhere.size(path), elsewhere.read(path)) == (len(DATA), DATA)
    assert elsewhere.read(path, 5) == DATA[5:]
    in_order = [(offset, 300_000) for offset in range(0, len(DATA), 310_000)]
    for offset, length in [*in_order, (0, 1), (7, 0), (1, 2**21), (len(DATA) + 1, 5)]:
        assert elsewhere.read(path, offset, length) == DATA[offset : offset + length]
    monkeypatch.setattr(interface, "CHUNK_BYTES", 2**20)
    assert b"".join(elsewhere.chunks(path, 2**21 + 1)) == DATA[: 2**21 + 1]


def test_an_empty_file_is_a_file(lake):
    write(lake, "empty", b"")
    assert (lake.size("empty"), lake.read("empty"), list(lake.chunks("empty"))) == (0, b"", [])


def test_a_file_that_is_missing_or_was_never_finished_is_not_found(lake):
    write(lake, "deleted", b"x")
    assert lake.read("deleted", 0, 1) == b"x"
    lake.delete("deleted")
    lake.delete("deleted")
    with pytest.raises(ZeroDivisionError), lake.create("unfinished") as local:
        local.write_text("half")
        raise ZeroDivisionError
    for path in ("deleted", "unfinished"):
        for ask in (lake.size, lake.read, lambda path: lake.read(path, 0, 1)):
            with pytest.raises(FileNotFoundError):
                ask(path)


def test_a_listing_holds_one_folder_and_no_namesake(lake):
    for path in ("crawl=a/x/1", "crawl=a/2", "crawl=a-2/x/3"):
        write(lake, path, b"x")
    assert sorted(lake.walk("crawl=a")) == ["crawl=a/2", "crawl=a/x/1"]
    assert len(list(lake.walk(""))) == 4
    assert list(lake.walk("none")) == []


def test_a_child_reads_what_is_flushed_and_anyone_what_is_sealed(lake, elsewhere):
    path = "crawl=a/warc/1.warc.gz"
    appender = lake.appender(path)
    appender.append(b"first")
    appender.flush()
    assert open_lake(lake.local_url).read(path, 1, 4) == b"irst"
    appender.append(b"second")
    appender.flush()
    appender.seal()
    appender.close()
    assert (appender.length, elsewhere.read(path, 5, 6)) == (11, b"second")


def test_sql_reads_small_and_large_tables_with_no_extension(lake, tmp_path):
    with warehouse.connect(tmp_path) as db:
        for name, rows in (("small", 10), ("large", 100_000)):
            with lake.create(f"crawl={name}/t.parquet") as local:
                db.execute(f"COPY (SELECT md5(range::TEXT) m FROM range({rows})) TO '{local}'")
        assert lake.size("crawl=large/t.parquet") > objects.SMALL_BYTES
        paths = [lake.sql_path(f"crawl={name}/t.parquet") for name in ("small", "large")]
        query = f"SELECT crawl, count(DISTINCT m) FROM read_parquet({paths}) GROUP BY 1 ORDER BY 1"
        assert db.execute(query).fetchall() == [("large", 100_000), ("small", 10)]
        loaded = db.execute("SELECT extension_name FROM duckdb_extensions() WHERE loaded")
        assert ("httpfs",) not in loaded.fetchall()


def test_a_newer_format_is_refused(lake):
    write(lake, "FORMAT", b"99\n")
    with pytest.raises(InputError, match="format 99, newer"):
        lake.check_format()


@pytest.mark.services
def test_a_signed_url_takes_one_object_of_one_size(monkeypatch):
    lake = open_lake(address("s3", monkeypatch))
    url = lake.upload_url("uploads/one", 600, 4)
    assert httpx.put(url.replace("/one?", "/two?"), content=b"data").status_code == 403
    assert httpx.put(url, content=b"longer").status_code == 403
    assert httpx.put(url, content=b"data").status_code == 200
    assert (list(lake.walk("")), lake.read("uploads/one")) == (["uploads/one"], b"data")


@pytest.mark.services
def test_uploads_to_s3_carry_checksums_and_a_part_that_fails_is_sent_again_alone(monkeypatch):
    from botocore.awsrequest import AWSResponse
    from botocore.httpsession import URLLib3Session

    lake, send, sent = open_lake(address("s3", monkeypatch)), URLLib3Session.send, []

    def flaky(session, request):
        if request.method == "PUT":
            part = re.search(r"partNumber=(\d)|$", request.url)[1]
            sent.append((part, request.headers["Content-MD5"]))
            if part == "2" and sent.count(sent[-1]) == 1:
                return AWSResponse(request.url, 503, {}, HTTPResponse(io.BytesIO()))
        return send(session, request)

    def md5(data):
        return base64.b64encode(hashlib.md5(data).digest())

    monkeypatch.setattr(URLLib3Session, "send", flaky)
    write(lake, "small", DATA)
    assert sent.pop() == (None, md5(DATA))
    write(lake, "large", large := DATA * 6)
    first, second = md5(large[: objects.PART_BYTES]), md5(large[objects.PART_BYTES :])
    assert sorted(sent) == [("1", first), ("2", second), ("2", second)]
    assert lake.read("large") == large


@pytest.mark.services
def test_a_part_that_fails_on_its_way_to_gcs_is_sent_again_alone(monkeypatch):
    import requests

    lake, send, starts = open_lake(address("gcs", monkeypatch)), requests.Session.send, []

    def flaky(session, request, **options):
        if request.method == "PUT":
            starts.append(int(re.search(r"\d+", request.headers["content-range"])[0]))
            if len(starts) == 2:
                raise requests.ConnectionError
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", flaky)
    write(lake, "large", DATA * 6)
    assert starts == [0, objects.PART_BYTES, objects.PART_BYTES]
    assert lake.read("large") == DATA * 6


@pytest.mark.services
def test_an_outage_is_waited_out_up_to_a_limit(monkeypatch):
    lake, server = open_lake(address("s3", monkeypatch)), services.s3()
    write(lake, "before", b"1")
    server.stop()
    with monkeypatch.context() as hasty:
        hasty.setattr(retry, "OUTAGE_SECONDS", 0.2)
        hasty.setattr(retry, "FIRST_SECONDS", 0.2)
        with pytest.raises(ConnectionError, match="lake/before"):
            lake.read("before")
        with pytest.raises(CrawlError, match="cannot be opened: Could not connect"):
            lake.reach()
    starting = threading.Timer(0.5, server.start)
    starting.start()
    assert lake.read("before") == b"1"
    write(lake, "after", b"2")
    starting.join()


@pytest.mark.parametrize("kind", services.tiered("s3", "gcs"))
def test_a_bucket_that_does_not_exist_is_named(kind, monkeypatch):
    scheme = address(kind, monkeypatch)[:2]
    with pytest.raises(InputError, match=f"no bucket {scheme}://absent"):
        open_lake(f"{scheme}://absent/lake").reach()


@pytest.mark.services
def test_keys_may_come_from_a_file_and_wrong_or_missing_ones_are_named(monkeypatch, tmp_path):
    url, keys = address("s3", monkeypatch), tmp_path / "keys"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(InputError, match="SignatureDoesNotMatch"):
        open_lake(url).reach()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(keys))
    with pytest.raises(InputError, match="needs keys"):
        open_lake(url)
    keys.write_text("[default]\naws_access_key_id = test\naws_secret_access_key = testsecret\n")
    open_lake(url).reach()


@pytest.mark.parametrize("url", ["s3://", "s3://key:secret@bucket/x", "gs://b/../x", "ftp://b/x"])
def test_an_address_that_names_no_bucket_is_refused(url):
    with pytest.raises(InputError) as refusal:
        open_lake(url)
    assert "secret" not in str(refusal.value)
