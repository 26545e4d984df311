import json

import pytest

from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.atomic_write import DRAFT_PREFIX, replacing
from crawl_assets.export.publish import publish
from crawl_assets.jobs import plugins as registry
from crawl_assets.jobs.exports import Export
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.model import Job
from tests.support import exporting
from tests.support.crawler import page, wait_until

TITLES = {"t": {"fields": {"title": {"css": "h1"}}}}


@pytest.mark.slow
def test_a_job_delivers_this_crawl_the_changes_the_latest_or_all(crawler, serve):
    site = serve({"/": page("/a", "/b"), "/a": page(title="a"), "/b": page(title="b")})
    choices = ("crawl", "changed", "latest", "all")
    exports = [{"item": "t", "rows": rows, "to": f"out/{rows}.json"} for rows in choices]
    exports += [{"table": "documents", "rows": "changed", "to": "out/{date}/{crawl}.json"}]
    exports += [{"table": "pages", "rows": "all", "to": "out/pages.json"}]

    def titles(name):
        rows = json.loads((crawler.folder / f"out/{name}.json").read_text())
        return " ".join(sorted(row["title"] for row in rows))

    crawler.run(site.url("/a"), name="other")
    crawler.run(site.url(), items=TITLES, documents=True, exports=exports)
    assert {titles(rows) for rows in choices} == {"a b page"}
    site.routes |= {"/": page("/a"), "/a": page(title="A")}
    crawl = crawler.run(site.url(), items=TITLES, documents=True, exports=exports)
    assert list(map(titles, choices)) == ["A page", "A", "A b page", "A a b page page"]
    ((day,),) = crawler.sql("SELECT max(started_at)::DATE FROM crawls")
    assert titles(f"{day}/{crawl.crawl}") == "A page"
    assert [done["rows"] for done in crawl.summary["exports"]] == [2, 1, 3, 5, 2, 5]


def test_one_failed_export_does_not_hold_up_the_rest_and_each_is_journalled(crawled, tmp_path):
    (tmp_path / "file").touch()
    places, lines = [tmp_path / "file/a.csv", tmp_path / "b.csv"], []
    with (
        exporting.work_on(*crawled) as work,
        pytest.raises(CrawlError, match=r"file/a\.csv failed"),
    ):
        work.journal.sinks.append(lines.append)
        publish(work, [Export(item="product", to=str(to)) for to in places])
    assert [(one["event"], one["name"], one["status"]) for one in lines] == [
        ("item", str(places[0]), "failed"),
        ("item", str(places[1]), "ok"),
    ]
    assert (lines[1]["rows"], lines[1]["bytes"]) == (7, places[1].stat().st_size)


def test_an_export_never_overwrites_what_is_not_its_own(crawled, tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.md, which no export wrote"):
        exporting.export(*crawled, tmp_path, format="markdown")
    with pytest.raises(InputError, match="not a plain file"):
        exporting.export(*crawled, tmp_path, format="csv", table="pages")
    with pytest.raises(InputError, match="own storage"):
        exporting.export(*crawled, crawled[0].home / "ledger.sqlite", table="pages")
    with (
        exporting.work_on(*crawled) as work,
        pytest.raises(InputError, match="overwrite one another"),
    ):
        publish(work, [Export(table=t, to=str(tmp_path / "a.csv")) for t in ("urls", "pages")])
    assert [path.name for path in tmp_path.iterdir()] == ["notes.md"]


@pytest.mark.slow
def test_a_kill_leaves_the_old_file_and_the_next_run_removes_the_draft(crawled, tmp_path):
    crawler, to = crawled[0], tmp_path / "a.csv"
    to.write_text("old")
    process = crawler.start("export", "--query", exporting.ENDLESS, "--to", to)
    wait_until(lambda: any(file.stat().st_size for file in tmp_path.glob(f"{DRAFT_PREFIX}*/*")))
    exporting.export(*crawled, tmp_path / "b.csv", table="pages")
    assert len(list(tmp_path.glob(f"{DRAFT_PREFIX}*"))) == 1, "a live draft is left alone"
    process.kill()
    process.communicate()
    assert to.read_text() == "old"
    exporting.export(*crawled, tmp_path / "b.csv", table="pages")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv"]


def test_a_link_and_permissions_are_kept_and_an_old_log_is_set_aside(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    (tmp_path / "real-wal").touch()
    with replacing(link, lambda: None, logs=["-wal"]) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
    assert not (tmp_path / "real-wal").exists()


def job_with(folder, export):
    path = folder / "job.yaml"
    path.write_text(f"name: j\nitems: {json.dumps(exporting.ITEMS)}\nexports:\n  - {export}\n")
    return load_job(path)


@pytest.mark.parametrize(
    ("export", "message"),
    [
        ("{to: a.csv}", "needs an `item` or a `table`"),
        ("{item: product, table: pages, to: a.csv}", "table: cannot go with `item`"),
        ("{table: page, to: a.csv}", "did you mean 'pages'"),
        ("{table: product, to: a.csv}", "write `item: product`"),
        ("{item: product, to: a.txt}", "to: does not show the format"),
        ("{item: product, to: a, format: parqet}", "did you mean 'parquet'"),
        ("{item: product, to: 'a-{dat}.csv'}", "did you mean 'date'"),
        ("{item: product, to: 'ftp://b/a.csv', format: csv}", "must be a path"),
        ("{item: product, to: a.csv, options: {delimeter: ;}}", "did you mean 'delimiter'"),
        ("{item: product, to: a.csv, options: {bom: 7}}", "options.bom: must be"),
        ("{item: product, to: a.csv, where: prize > 1}", 'where: .*"prize" not found.*"price"'),
        ("{table: pages, to: a.csv, where: statu = 1}", 'where: .*"statu" not found'),
        ("{table: pages, to: a.csv, where: 'true) OR (true'}", "where: Parser Error"),
        ("{table: pages, to: a.csv, where: 'true; DROP VIEW urls'}", "one condition"),
        ("{table: pages, to: a.csv, rows: latest}", "latest is for an item"),
        ("{table: hosts, to: a.csv, rows: changed}", "belong to a page"),
        ("{item: product, to: a.wacz}", "no column warc_file"),
        ("{item: product, to: 'nats://localhost'}", "a server and a subject"),
        ("{item: product, to: 'nats://a:b@localhost/s'}", "cannot hold a password"),
    ],
)
def test_a_wrong_export_is_refused_with_its_line_when_the_job_loads(tmp_path, export, message):
    with pytest.raises(InputError, match=rf"job.yaml:4: exports.*{message}"):
        job_with(tmp_path, export)


def test_where_may_use_other_tables(crawled, tmp_path):
    where = "product.price > 5 AND url IN (SELECT url FROM pages WHERE status = 200)"
    (export,) = job_with(tmp_path, f"{{item: product, to: a.csv, where: {where}}}").exports
    assert (
        exporting.export(*crawled, tmp_path / "a.csv", item="product", where=export.where)["rows"]
        == 3
    )


PLUGIN = """
from crawl_assets.export.exporter import Exporter
from crawl_assets.jobs.values import Section

class Lines(Exporter):
    class Options(Section):
        column: int

    def write(self, delivery):
        with delivery.path.open("w") as file:
            file.writelines(f"{row[delivery.options.column]}\\n" for row in delivery.rows())
        return delivery.rows_read
"""


def test_a_plugin_is_checked_and_run_and_its_job_still_loads_without_it(crawled, tmp_path):
    (tmp_path / "lines_plugin.py").write_text(PLUGIN)
    (about := tmp_path / "lines-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: lines\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[crawl_assets.exporters]\nlines = lines_plugin:Lines")
    registry._installed.cache_clear()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(tmp_path)
            with pytest.raises(InputError, match=r"options\.column: must be a valid integer"):
                job_with(tmp_path, "{item: product, to: a.lines, options: {column: x}}")
            job = job_with(tmp_path, "{item: product, to: a.lines, options: {column: 3}}")
            exporting.export(*crawled, tmp_path / "a.lines", item="product", options={"column": 3})
    finally:
        registry._installed.cache_clear()
    assert sorted((tmp_path / "a.lines").read_text().splitlines()) == sorted(exporting.NAMES)
    assert Job.model_validate_json(job.to_json()).exports == job.exports
