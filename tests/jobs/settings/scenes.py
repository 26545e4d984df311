"""Places where a job's keys can act. Each gives what a user would see, and nothing of the job."""

import json
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crawl_assets.extract.pipeline import passes
from crawl_assets.extract.pipeline.runner import PageSteps
from crawl_assets.jobs.load import job_from_mapping
from crawl_assets.jobs.records import record_schema
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.stored import RECORD_HEAD, RECORD_TAIL
from crawl_assets.store.tables.views import open_tables
from tests.support.crawler import Crawler, page
from tests.support.reading import ARTICLE, page_of, read
from tests.support.server import Reply

SHOP = """<html lang=en><meta property=og:title content=Kettles>
<script type=application/json>{"id": "/json", "page": 1, "more": false, "rows": [1]}</script>
<script>A = {"id": "/first", "rows": [1, 2]}; B = {"id": "/second"}</script>
<div id=app data-a='{"id": "/attr"}' data-b='{"id": "/other"}'>{"id": "/text"}</div>
<h1 title=/Title>Steel <b>Kettle</b></h1><p class=price>1.299</p><time>03/04/2024 10:00</time>
<ul><li><a href=/one>One</a> <i>1</i><li><a href=/two>Two</a> <i>2</i></ul>"""


def read_page(world, keys):
    """One page's links and records, with no crawl."""
    html = ARTICLE if keys.pop("article", False) else SHOP
    reading = read(page_of(html, carry='{"listed": ["9"]}'), **keys)
    records = [{k: v for k, v in row.items() if k != "_spec"} for _, row in reading.records]
    return reading.links, records, len(reading.rejects), reading.document


STEPS = """
def double(record): return {"stock": record["stock"] * 2}
def kind(given):
    return {"name": "dict"} if isinstance(given, dict) else given
"""
WORDS = " ".join(f"word{n}" for n in range(60))
RECORDS = [
    {"sku": "a", "name": " Ｓteel  Kettle", "note": " n/a", "stock": 1, "text": WORDS},
    {"sku": "a", "name": "Mug", "note": "x", "stock": 5, "text": WORDS + " and one more"},
    {"sku": "b", "name": "Mug", "note": None, "stock": 3, "text": "short"},
]


def run_steps(world, keys):
    """The records that an item's pipeline keeps."""
    fields = dict.fromkeys(RECORDS[0], "p") | {"stock": {"css": "p", "type": "integer"}}
    (world.folder / "steps.py").write_text(STEPS)
    item = json.dumps({"fields": fields, **keys}).replace("steps.py", f"{world.folder}/steps.py")
    job = job_from_mapping({"name": "test", "items": {"it": json.loads(item)}})
    head, tail = (Table("", "", columns).arrow for columns in (RECORD_HEAD, RECORD_TAIL))
    schema = pa.schema([*head, *record_schema(job, "it"), *tail])
    origin = {"crawl": "c", "fetched_at": datetime(2026, 1, 1, tzinfo=UTC), "level": 0}
    rows = [{"_key": str(n), "url": f"/{n}", **origin, **row} for n, row in enumerate(RECORDS)]
    kept, _ = PageSteps(job, "it").run(pa.Table.from_pylist(rows, schema))
    pq.write_table(kept, path := world.folder / "records.parquet")
    kept, _ = passes.run_passes(job, "it", path, lambda: None)
    return pq.read_table(kept).drop_columns("_spec").to_pylist()


STORY = """<title>Story</title><script type=application/ld+json>
{"@type": "Organization", "name": "Acme"}</script><h1>Alex Doe</h1><h2>Sam Poe</h2>
<p>Acme is in the news.</p><time datetime=2024-03-01>then</time><li>1<li>2"""
FORMS = """<form id=a method=post action=/in/a><input name=user><input type=password name=pw></form>
<form id=b method=post action=/in/b><input name=user><input type=password name=pw><input name=x>
</form>"""
APP = """<h1></h1><button>More</button><img src=/app/a.png><script src=/app/b.js></script>
<div style="height: 3000px"></div>
<script>
const say = text => document.querySelector('h1').append(text + ' ');
say(`${innerWidth}x${innerHeight} ${window.early}`);
new Image().src = '/app/c.png';  // asked for only once b.js has come
let clicks = 0;
document.querySelector('button').onclick = event => {
  say('click');
  if (++clicks == 2) event.target.remove();
};
addEventListener('scroll', () => say('scrolled'), {once: true});
</script>"""


def _tagged(hit):
    is_known = hit.headers.get("if-none-match") == '"1"'
    return Reply(STORY, status=304 if is_known else 200, headers={"ETag": '"1"'})


ROUTES = {
    "/": Reply(
        page("/a", "/b?x=1&y=2&utm_source=n", "/c/c", "/d") + "<img src=/i.png>",
        headers={"Set-Cookie": "visitor=1"},
    ),
    "/a": page("/e"),
    "/shy/": page("/e") + "<a href=/shy/a rel=nofollow>a</a>",
    "/dead": page(*(f"/dead/{n}" for n in range(40))),
    "/many": page(*(f"/n{n}" for n in range(200))),
    "/sitemap.xml": Reply(
        "<urlset><url><loc>/mapped</loc></url></urlset>", headers={"Content-Type": "text/xml"}
    ),
    "/busy": Reply(status=503, headers={"Retry-After": "1"}),
    "/broken": Reply(status=500),
    "/slow": Reply(page(), delay=1),
    "/story": _tagged,
    "/login": FORMS,
    "/login2": FORMS,
    "/app": APP,
}
FILES = {
    "seeds.txt": "SITE/story",
    "cookies.txt": "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t1\n",
    "other.txt": "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t2\n",
    "early.js": "window.early = true",
    "late.js": "document.querySelector('h1').append('late')",
}
# No time, file position or fingerprint: those differ between any two crawls.
QUERIES = [
    "SELECT url, outcome, reason FROM urls",
    "SELECT url, level, status FROM requests",
    "SELECT evicted FROM crawls",
    "SELECT url FROM documents",
    "SELECT url FROM ranks",
    "SELECT entity, field FROM mentions",
    "SELECT subject, predicate, object FROM relations",
    "SELECT name, stated, tags, fields FROM events",
    "SELECT url, outcome, reason FROM resources",
    "SELECT format FROM captures",
]


def crawl(world, keys):
    """What the site was asked and in which order, the tables, and the files that were exported."""
    crawler = Crawler(world.folder / str(next(world.numbers)))
    for name, text in FILES.items():
        (crawler.folder / name).write_text(world.filled(text))
    crawls, start = keys.pop("crawls", 1), keys.pop("start", [world.site.url("/")])
    seen = len(world.site.hits)
    for _ in range(crawls):
        crawler.run(*start, **keys)
    hits = world.site.hits[seen:]
    records = f"SELECT * EXCLUDE (crawl, fetched_at, _spec) FROM {keys.get('name', 'test')}."
    queries = QUERIES + [records + item for item in keys.get("items", ())]
    with open_home(crawler.home) as home, open_tables(home) as db:
        tables = [sorted(map(repr, db.execute(query).fetchall())) for query in queries]
        schemas = db.execute("SELECT DISTINCT schema_name FROM duckdb_views() ORDER BY 1")
        tables.append(schemas.fetchall())
    if "render" in keys.get("fetch", {}):  # a browser asks for several things at once
        hits = sorted(hits, key=lambda hit: hit.path)
    asked = [(hit.method, hit.path, hit.headers, hit.body) for hit in hits]
    return asked, tables, _exported(crawler.folder / "out"), (crawler.home / "search").exists()


def _exported(folder):
    """Each file's name and outline. Its bytes hold times."""
    found = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        if path.suffix == ".parquet":
            outline = pq.read_metadata(path).row_group(0).column(0).compression
        else:
            lines = path.read_bytes().splitlines()
            outline = len(lines), lines[0][:60].partition(b'":')[0], b'": [' in lines[0]
        found.append((str(path.relative_to(folder)), outline))
    return found


class World:
    """A site and a folder, and what each job gave there."""

    def __init__(self, folder, site, secure_site, proxy, ca_file):
        self.folder, self.site, self.numbers, self._seen = folder, site, count(), {}
        self._words = {
            "SECURE": secure_site.origin,
            "SITE": site.origin,
            "PROXY": proxy.origin,
            "CA_FILE": ca_file,
        }

    def filled(self, text):
        for word, value in self._words.items():
            text = text.replace(word, value)
        return text

    def observe(self, scene, keys):
        name = scene, json.dumps(keys, sort_keys=True)
        if name not in self._seen:
            self._seen[name] = scene(self, json.loads(self.filled(json.dumps(keys))))
        return self._seen[name]
