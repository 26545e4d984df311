"""The manual's Python runs as it is printed, against a site on loopback."""

import asyncio
import runpy
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from decimal import Decimal
from pathlib import Path

import httpx
import pytest

import crawl_assets
from crawl_assets.engine.outbox.webhooks import _signed_headers
from crawl_assets.jobs.exports import EXPORTERS
from crawl_assets.jobs.plugins import TRANSFORMS
from crawl_assets.web import http
from tests.support.crawler import page
from tests.support.manual import PAGES, ROOT, blocks, name_of
from tests.support.reading import ARTICLE, PRODUCT, read
from tests.support.volunteering import LOOPBACK, open_project

SHOP = {"name": "shop", "items": {"product": {"template": "product"}}}
NEWS = {"name": "news", "items": {"article": {"template": "article"}}}
NOT_OURS = {("docs/scrapy.md", 0)}  # the spider that a job replaces
RUN = set()


def example(name, number=0):
    RUN.add((f"docs/{name}.md", number))
    return blocks(ROOT / f"docs/{name}.md", "python")[number][1]


SIGNED, TAX, CLIENT, WORKER = map(example, ("api", "pipeline", "http", "volunteers"))
EXPORTER, TRANSFORM = map(example, ("exports", "extending"))
DEFINITIONS, BELOW_EXPORTS = example("dagster"), example("dagster", 1)
CRAWL, TEST = example("python"), example("python", 1)


def run(code, **names):
    exec(code, names)
    return names


@pytest.fixture
def site(serve, crawler, monkeypatch):
    monkeypatch.chdir(crawler.folder)
    return serve({"/": page("/story", "/kettle", "/gone"), "/story": ARTICLE, "/kettle": PRODUCT})


def test_no_example_is_left_out():
    shown = {(name_of(p), n) for p in PAGES for n, _ in enumerate(blocks(p, "python"))}
    assert shown - NOT_OURS == RUN


def test_checking_a_signature():
    is_signed, key = run(SIGNED)["is_signed"], "whsec_c2VjcmV0"
    headers = httpx.Headers(_signed_headers(key, "a level", b"{}"))
    assert is_signed(key, headers, b"{}")
    assert not is_signed(key, headers, b"[]")


def test_a_step(crawler, site):
    Path("steps.py").write_text(TAX)
    step = {"python": {"function": "steps.py:add_tax", "adds": {"gross": "decimal"}}}
    crawler.run(site.url("/kettle"), items={"product": {"template": "product", "pipeline": [step]}})
    assert crawler.sql("SELECT gross FROM test.product") == [(Decimal("23.88"),)]


def test_the_client(site):
    names = vars(http) | {"url": site.url("/kettle"), "headers": []}
    names["AddressGuard"] = lambda: http.AddressGuard((), LOOPBACK)
    asyncio.run(eval(compile(CLIENT, "http.md", "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    assert names["response"].body == PRODUCT.encode()


def test_a_worker(crawler, site):
    async def fetch(claim):
        return 200, [("Content-Type", "text/html")], page(title="Sent").encode(), "127.0.0.1"

    with open_project(crawler) as project:
        Path("worker.token").touch(0o600)
        Path("worker.token").write_text(project.token("ann"))
        work_once = run(WORKER.replace("https://crawl.example", project.url))["work_once"]
        crawl = project.start_crawl(site.url("/"), documents=True)
        for _ in ("robots.txt", "the page"):
            asyncio.run(work_once(fetch))
        crawl.result(120)
    assert crawler.sql("SELECT title FROM documents") == [("Sent",)]


def install(monkeypatch, registry, name, code, kind):
    Path(f"manual_{name}.py").write_text(code)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(registry.built_in, name, f"manual_{name}:{kind}")


def test_an_exporter(crawler, site, monkeypatch):
    install(monkeypatch, EXPORTERS, "lines", EXPORTER, "Lines")
    export = {"item": "product", "format": "lines", "to": "out", "columns": ["sku", "name"]}
    crawler.run(site.url("/kettle"), exports=[export | {"options": {"column": 1}}], **SHOP)
    assert Path("out").read_text() == "Kettle\n"


def test_a_transform(site, monkeypatch):
    install(monkeypatch, TRANSFORMS, "slug", TRANSFORM, "Slug")
    field = {"css": "h1", "transform": [{"slug": {"separator": "_"}}]}
    reading = read("<h1>Red Kettle</h1>", items={"page": {"fields": {"slug": field}}})
    assert reading.records[0][1]["slug"] == "red_kettle"


@pytest.mark.slow
def test_a_crawl_its_tables_and_an_asset_below_its_exports(crawler, site, monkeypatch, capfd):
    import dagster as dg

    monkeypatch.delenv("CRAWL_HOME")
    crawler.job_file(site.url("/"), **NEWS)
    names = run(CRAWL)
    assert site.url("/story") in names["articles"]["url"]
    assert names["broken"].rows() == [(site.url("/gone"), 404)]

    asset = run(BELOW_EXPORTS, dg=dg, crawl_assets=crawl_assets)["article_count"]
    context = dg.build_asset_context(partition_key=names["crawl"].name)
    assert asset(context) == len(names["articles"])


@pytest.mark.slow
def test_definitions_and_their_own_test(crawler, site, tmp_path_factory):
    job = crawler.job_file("https://shop.example.com/", **SHOP).read_text()
    for path, text in (("crawls/shop.yaml", job), ("saved/kettle.html", PRODUCT)):
        Path(path).parent.mkdir()
        Path(path).write_text(text)
    Path("definitions.py").write_text(DEFINITIONS)
    names = runpy.run_path("definitions.py")
    graph = names["defs"].resolve_asset_graph()
    (parent,) = graph.get(names["prices"].key).parent_keys
    assert (parent.path, graph.get(parent).is_materializable) == (["web", "shop", "product"], True)
    run(TEST, **names, Path=Path)["test_prices"](tmp_path_factory.mktemp("home"))
