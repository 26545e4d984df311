"""Writes a small home with this version, for every later version to open.

    python -m tests.compat.make_home

It goes into homes/VERSION.tar.xz, beside its job and the rows that its tables gave.
"""

import gzip
import json
import os
import sqlite3
import sys
import tarfile
import tempfile
import uuid
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.export.values import as_json
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import LEDGER_FILE, open_home
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.tables.views import open_tables
from tests.support.server import Reply, Site

HOMES = Path(__file__).with_name("homes")
# A paused crawl's URLs hold the site's address, so it is fixed, and one that nothing else uses.
HOST, PORT = "127.0.77.1", 18431
PRODUCTS = [("Kettle", "Acme"), ("Teapot", "Acme Works"), ("Whisk", "Brio"), ("Sieve", "Brio")]
JOB = f"""\
name: shop
start: [http://{HOST}:{PORT}/]
fetch: {{delay: 100ms}}
sites:
  {HOST}:
    fetch:
      headers:
        X-Key: !secret shop
documents: true
search: true
ranks: true
items:
  product:
    match: ["/p/*"]
    key: [name]
    fields:
      name: h1
      brand: {{css: .brand, type: entity, entity: organization}}
      price: {{css: .price, type: money, required: true}}
    event: {{name: price, fields: [name, price]}}
"""


def shop(night):
    """The kettle's price rises each night, and the sieve has none."""
    paths = [f"/p/{name.lower()}" for name, _ in PRODUCTS]
    links = "".join(f'<a href="{path}">{path}</a> ' for path in [*paths, "/cart", "/old", "/gone"])
    routes = {
        "/": f"<title>Shop</title><h1>Shop</h1>{links}",
        "/old": Reply(status=301, headers={"Location": "/"}),
    }
    for path, (name, brand) in zip(paths, PRODUCTS, strict=True):
        price = {"Kettle": f"€{19 + night}.90", "Sieve": ""}.get(name, "€5.00")
        routes[path] = (
            f"<title>{name}</title><h1>{name}</h1><p>A sturdy {name.lower()} for the kitchen, by "
            f'<b class="brand">{brand}</b>.</p><p class="price">{price}</p><a href="/">Shop</a>'
        )
    return Site(routes, HOST, port=PORT)


def command(*arguments, input=None):
    """In this process, on CRAWL_HOME."""
    done = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def journal_for(home, crawl):
    return open_journal(home, str(uuid.uuid4()), "crawl", crawl)


def rows_of(db, table, columns):
    query = f"SELECT {', '.join(map(json.dumps, columns))} FROM {table}"
    db.execute("SET TimeZone = 'UTC'")
    return sorted(map(as_json, db.execute(query).fetchall()))


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's has none
        tar.extractall(folder)


def _crawl(job, night, pause_at=None):
    with shop(night) as site, open_home() as home:
        name = request_crawl(home, job, gather_seeds(job, print), owned=True).crawl
        journal = journal_for(home, name)
        if pause_at:
            page = site.routes[pause_at]
            site.routes[pause_at] = lambda hit: journal.progress.request_stop() or page
        crawl = run_crawl(home, take_crawl(home, name), journal)
        assert crawl.state == ("paused" if pause_at else "done")


def _fill(folder):
    (folder / "shop.yaml").write_text(JOB)
    job = load_job(folder / "shop.yaml").model_copy(update={"folder": "."})
    command("secret", "set", "shop", input="made-up")
    command("ignore", "add", "/cart", "--reason", "the owner asked")
    command("budget", "set", "example.com", 500)
    command("target", "add", f"http://{HOST}:{PORT}/p/kettle")
    command("token", "create", "scheduler")
    _crawl(job, 1)
    _crawl(job, 2)
    command("entity", "merge", "Acme", "Acme Works", "--reason", "one firm")
    command("topic", "label", "tea", "yes", f"http://{HOST}:{PORT}/p/teapot")
    _crawl(job, 3, pause_at="/p/teapot")
    with open_home() as home, open_tables(home) as db:
        views = db.execute(
            "SELECT schema_name || '.' || table_name, list(column_name ORDER BY column_index) "
            "FROM duckdb_columns() WHERE NOT internal GROUP BY ALL ORDER BY 1"
        ).fetchall()
        tables = {name: {"columns": of, "rows": rows_of(db, name, of)} for name, of in views}
    (folder / "tables.json").write_text(json.dumps(tables, indent=1))
    with closing(sqlite3.connect(folder / "home" / LEDGER_FILE)) as ledger:
        # It is to be a home that has moved. Deleted rows name this machine too.
        ledger.execute("UPDATE settings SET value = '/moved' WHERE value LIKE ?", [f"%{folder}%"])
        ledger.commit()
        ledger.execute("VACUUM")


def _without_machine(entry):
    disposable = ("home/run", "home/crawl.duckdb", "home/.ballast")
    if entry.name.startswith(disposable):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    target = HOMES / f"{version('crawl-assets')}.tar.xz"
    if target.exists():
        sys.exit(f"{target} exists. A released version's home is never made again.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for variable in [one for one in os.environ if one.startswith("CRAWL_")]:
            del os.environ[variable]
        os.environ.update(CRAWL_HOME=str(folder / "home"), LOGNAME="operator", NO_PROXY=HOST)
        _fill(folder)
        with tarfile.open(draft := folder / "draft", "w:xz") as tar:
            for part in ("home", "shop.yaml", "tables.json"):
                tar.add(folder / part, part, filter=_without_machine)
            kept = [folder / entry.name for entry in tar.getmembers() if entry.isfile()]
        for path in kept:
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            for local in (name, os.getcwd(), sys.prefix):
                assert local.encode() not in data, f"{path} holds {local}"
        target.write_bytes(draft.read_bytes())
    print(f"{target}: {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
