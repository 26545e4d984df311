"""What makes planning cheap in a large crawl, at thresholds that a small one reaches."""

import random
from pathlib import Path

import pyarrow as pa
import pytest

from crawl_assets.frontier import seen_index
from crawl_assets.frontier.link_index import LinkIndex
from crawl_assets.frontier.plan import plan_level
from crawl_assets.frontier.redirects import followable
from crawl_assets.frontier.waste.evidence import Evidence
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import LINKS, PLANNED, QUEUE, SEEDS, SEEN, SPENT

CRAWL = "site.20260101T000000Z"
PAGES = 120


def host(n):
    return f"site-{n % 5}.example"


def url(n):
    return f"https://{host(n)}/{n}"


def rows_of(store, table):
    return store.db.execute(f"FROM {store.source(table)} ORDER BY ALL").fetchall()


def write(store, table, rows, *place):
    store.ledger.files.add(
        [store.write_rows(table, pa.Table.from_pylist(rows, table.arrow), *place)]
    )


def links_of(page):
    chance = random.Random(page)
    for position, n in enumerate(chance.sample(range(PAGES), 4)):
        link = {"src": page, "dst": url(n), "dst_host": host(n), "position": position}
        link["step"] = chance.choice([1, 1, 5])  # so that shorter paths are often found later
        link |= {"kind": "page", "refusal": "nofollow" if chance.random() < 0.1 else None}
        yield link | ({"gist": chance.randrange(1, 9)} if chance.random() < 0.1 else {})


def plans(folder):
    """Plans a random site to its end, and gives all that each plan left and could be asked."""
    frontier = {"order": "depth", "max_depth": 12, "max_pages_per_host": 20, "skip_waste": False}
    job = Job.model_validate({"name": "site", "frontier": frontier, "fetch": {"per_host": 4}})
    targets = [
        {"key": url(n), "url": url(n), "host": host(n), "kind": "page", "depth": 1, "hops": 1}
        for n in range(PAGES)
    ]
    left = []
    with open_home(folder) as home, home.duckdb() as db:
        ledger, store = home.ledger, CrawlStore(home, CRAWL, db)
        version = record_job(ledger, job)
        ledger.crawls.add(Crawl(CRAWL, job.name, version, "running", "run", CrawlOptions(), 0))
        crawl = ledger.crawls.get(CRAWL)
        write(store, SEEDS, [{"key": url(n), "url": url(n)} for n in range(4)], 0)
        while (level := plan_level(store, crawl, job, len(left))).planned:
            number = level.level
            spent = f"SELECT host, sum(pages) FROM {store.source(SPENT)} GROUP BY 1 ORDER BY 1"
            tables = [rows_of(store, table) for table in (PLANNED, QUEUE)]
            free = followable(store, crawl, job, number, targets)
            left.append([level.counts, *tables, db.execute(spent).fetchall(), free])
            pages = db.execute(f"SELECT url, shard FROM {store.source(PLANNED)}").fetchall()
            for cell in ledger.cells.of(CRAWL, number):
                place = {"crawl": CRAWL, "level": number, "shard": cell.shard}
                own = [page for page, shard in pages if shard == cell.shard]
                links = [link | place for page in own for link in links_of(page)]
                write(store, LINKS, links, number, cell.shard)
                ledger.cells.update(cell, state="extracted", fetch_counts={"frontier": {}})
        copies = {path.parent for path in Path(home.liveness.scratch).rglob("*.arrow")}
        return left, rows_of(store, SEEN), len(copies)


@pytest.mark.slow
def test_plans_are_the_same_when_urls_are_looked_up(tmp_path, monkeypatch):
    rounds = []

    def all_links(index, pages):
        rounds.append(pages)
        return index._store.source(LINKS)

    with monkeypatch.context() as patch:
        patch.setattr(LinkIndex, "links_of", all_links)
        expected, seen, copies = plans(tmp_path / "read")
    assert len(rounds) > 5
    assert len(expected) > 5
    assert len(seen) > len({row[2] for row in seen}) + 10  # some were decided more than once
    assert copies == 0

    monkeypatch.setattr(seen_index, "INDEXED_ROWS", 8)
    monkeypatch.setattr(seen_index, "BATCH_ROWS", 3)
    monkeypatch.setattr(seen_index, "PART_BATCHES", 2)
    monkeypatch.setattr("crawl_assets.frontier.plan.SMALL_SEEN_ROWS", 0)
    monkeypatch.setattr("crawl_assets.frontier.inputs.KEPT_ROWS", 1)
    monkeypatch.setattr("crawl_assets.frontier.link_index.FILES_AT_ONCE", 2)
    monkeypatch.setattr("crawl_assets.store.tables.store.MERGE_AT", 4)
    left, looked_up, copies = plans(tmp_path / "looked-up")
    assert (left, looked_up) == (expected, seen)
    assert 0 < copies <= 4  # those of merged files are gone
    assert not list(tmp_path.rglob("*.arrow"))


def test_a_shape_is_weighed_the_same_whichever_other_pages_are_samples(tmp_path):
    """The pages form a tree, in which most are waste or name another as canonical."""

    def weights(sampled):
        evidence = Evidence(CrawlStore(home, CRAWL, db))
        db.execute(f"""
            INSERT INTO visits SELECT n, n, n // 2, n, n % 2, 0,
                if(hash(n, 1) % 3 = 0, hash(n) % 500, NULL), false, false,
                if(hash(n, 2) % 5 > 0, 'noindex', NULL), n FROM range(1, 400) t(n);
            INSERT INTO samples SELECT id, 'host', via_id, id, 'folder', false
            FROM visits WHERE {sampled}""")
        evidence.weigh()
        return db.execute("FROM weights WHERE shape::INT % 7 = 0 ORDER BY shape").fetchall()

    with open_home(tmp_path) as home, home.duckdb() as db:
        few = weights("id % 7 = 0")
        assert few == weights("true")
        doubtful = "FROM visits WHERE id % 7 = 0 AND waste IS NOT NULL"
        assert 10 < len(few) < len(db.execute(doubtful).fetchall())  # some led to a real page


def test_links_are_found_in_the_files_that_count_now(tmp_path):
    def link(src, dst, level):
        return {"crawl": CRAWL, "level": level, "shard": 0, "src": src, "dst": dst, "gist": 1}

    def found():
        store.cached(LinkIndex).refresh()
        links = store.cached(LinkIndex).links_of("(SELECT 'a' AS key)")
        queries = (f"SELECT dst FROM {links}", "SELECT dst FROM turns WHERE id = hash('a')")
        return [db.execute(query).fetchall() for query in queries]

    with open_home(tmp_path) as home, home.duckdb() as db:
        store = CrawlStore(home, CRAWL, db)
        write(store, LINKS, [link("a", "first", 0)], 0, 0)
        write(store, LINKS, [link("b", "other", 1)], 1, 0)
        assert found() == [[("first",)]] * 2
        home.ledger.files.retire(store.files(LINKS, 0))
        write(store, LINKS, [link("a", "compacted", 0)])
        assert found() == [[("compacted",)]] * 2
        home.ledger.cells.add([Cell(CRAWL, 0, 0, 1)])
        write(store, LINKS, [link("a", "redone", 0)], 0, 0)
        assert found() == [[("redone",)]] * 2
