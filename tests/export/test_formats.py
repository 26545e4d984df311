import asyncio
import re
import socket
import sqlite3
import threading
import time
from contextlib import closing

import duckdb
import nats
import openpyxl
import pyarrow.parquet as pq
import pytest
import trustme

from crawl_assets.errors import CrawlError
from crawl_assets.export.formats import xlsx
from crawl_assets.export.formats.markdown import file_stem
from crawl_assets.export.publish import publish
from crawl_assets.export.rows import QueryExport
from crawl_assets.jobs.exports import Export
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.progress import Stopped
from tests.support import exporting
from tests.support.server import ca_file


def export_query(crawled, to, query, **keys):
    with exporting.work_on(*crawled) as work:
        return publish(work, [QueryExport(to=str(to), query=query, **keys)])[0]


def test_csv_obeys_its_options_and_tells_null_from_empty_text(crawled, tmp_path):
    query = "SELECT 'é;' AS a, NULL AS b, '' AS c"
    export_query(crawled, tmp_path / "a.csv", query)
    export_query(crawled, tmp_path / "b.csv", query, options={"delimiter": ";", "bom": False})
    assert (tmp_path / "a.csv").read_bytes().decode() == '\ufeffa,b,c\r\n"é;",,""\r\n'
    assert (tmp_path / "b.csv").read_bytes().decode() == 'a;b;c\r\n"é;";;""\r\n'


def test_parquet_obeys_its_compression_and_keeps_a_sum_exact(crawled, tmp_path):
    to, query = tmp_path / "a.parquet", "SELECT sum(9007199254740993) AS total"
    export_query(crawled, to, query, options={"compression": "snappy"})
    assert pq.read_table(to).to_pylist() == [{"total": 9007199254740993}]
    assert pq.read_metadata(to).row_group(0).column(0).compression == "SNAPPY"


def test_rows_past_a_sheets_end_go_on_in_the_next(crawled, tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_SHEET_ROWS", 3)
    export_query(crawled, tmp_path / "a.xlsx", "SELECT range AS n FROM range(3)")
    sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx")]
    assert sheets == [[("n",), (0,), (1,)], [("n",), (2,)]]


def test_text_too_long_for_excel_is_cut_with_a_warning(crawled, tmp_path):
    done = export_query(crawled, tmp_path / "a.xlsx", "SELECT repeat('🙂', 20000) AS long")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].value == "🙂" * 16383 + "…"
    assert "32,767 characters: 1" in done["warning"]


@pytest.mark.parametrize(
    ("suffix", "connect"), [("db", sqlite3.connect), ("duckdb", duckdb.connect)]
)
def test_exports_to_one_database_are_its_tables(crawled, tmp_path, suffix, connect):
    to = str(tmp_path / f"all.{suffix}")
    with exporting.work_on(*crawled) as work:
        publish(work, [Export(to=to, item="product"), Export(to=to, table="pages")])
    with closing(connect(to)) as db:
        joined = db.execute("SELECT count(*) FROM product JOIN pages USING (url) WHERE price > 3")
        assert joined.fetchall() == [(5,)]


def test_a_url_never_becomes_a_path():
    urls = ["http://../../a", "http://a.example/%2e%2e/%2f/etc", "http://a.example/" + "é" * 900]
    urls += ["http://a.example/A", "http://a.example/a", "/etc/passwd", ""]
    stems = [str(file_stem(url)) for url in urls]
    assert all(re.fullmatch(r"[a-z0-9-]{1,80}/[a-z0-9-]{1,100}", stem) for stem in stems)
    assert len(set(stems)) == len(urls)


def stream_info(server, name, **login):
    async def ask():
        async with await nats.connect(server, **login) as client:
            return await client.jetstream().stream_info(name)

    return asyncio.run(ask())


@pytest.mark.services
def test_equal_rows_are_each_sent_once_to_the_named_stream(crawled, nats_server):
    server, options = nats_server("-js"), {"stream": "mine", "duplicate_window": "1h"}
    for _ in range(2):
        export_query(crawled, f"{server}/a", "SELECT range % 2 FROM range(300)", options=options)
    info = stream_info(server, "mine")
    assert (info.state.messages, info.config.duplicate_window) == (300, 3600)


@pytest.mark.services
def test_nats_logs_in_with_a_secret(crawled, nats_server):
    server = nats_server("-js", "--user", "ann", "--pass", "sesame")
    with open_home(crawled[0].home) as home:
        home.vault.store("nats", "sesame")
    with pytest.raises(CrawlError, match="Authorization"):
        export_query(crawled, f"{server}/a", "SELECT 1")
    login = {"user": "ann", "password": {"secret": "nats"}}
    export_query(crawled, f"{server}/a", "SELECT 1", options=login)
    assert stream_info(server, "a", user="ann", password="sesame").state.messages == 1


@pytest.mark.services
def test_nats_over_tls_logs_in_only_to_a_verified_server(
    crawled, nats_server, tmp_path, monkeypatch
):
    authority, pem = trustme.CA(), tmp_path / "nats.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)

    def export_to(server):
        to = f"{server.replace('nats:', 'tls:')}/a"
        export_query(crawled, to, "SELECT 1", options={"token": "sesame"})

    with pytest.raises(CrawlError, match="secure connection"):
        export_to(nats_server("-js", "--auth", "sesame"))
    secure = nats_server("-js", "--auth", "sesame", "--tls", "--tlscert", pem, "--tlskey", pem)
    with pytest.raises(CrawlError, match="CERTIFICATE_VERIFY_FAILED"):
        export_to(secure)
    monkeypatch.setenv("SSL_CERT_FILE", ca_file(authority, tmp_path))
    export_to(secure)


@pytest.mark.services
def test_nats_failures_name_their_cause(crawled, nats_server):
    with pytest.raises(CrawlError, match="JetStream is off"):
        export_query(crawled, f"{nats_server()}/a", "SELECT 1")
    to = f"{nats_server('-js', '--auth', 'sesame')}/a"
    with pytest.raises(CrawlError, match="max_payload"):
        export_query(crawled, to, "SELECT repeat('a', 2000000)", options={"token": "sesame"})
    with socket.socket() as closed, pytest.raises(CrawlError, match="Connect call failed"):
        closed.bind(("127.0.0.1", 0))
        export_query(crawled, f"nats://127.0.0.1:{closed.getsockname()[1]}/a", "SELECT 1")


def test_a_silent_nats_server_times_out_and_can_be_stopped(crawled):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        to = f"nats://127.0.0.1:{silent.getsockname()[1]}/a"
        with pytest.raises(CrawlError, match="did not answer"):
            export_query(crawled, to, "SELECT 1", options={"timeout": "100ms"})
        with exporting.work_on(*crawled) as work, pytest.raises(Stopped):
            threading.Thread(
                target=lambda: (time.sleep(1), work.journal.progress.request_stop())
            ).start()
            publish(work, [Export(to=to, item="product", options={"timeout": "1h"})])
