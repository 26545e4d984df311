import json

import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.train import train
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from tests.support.crawler import page
from tests.support.reading import PRODUCT

pytestmark = pytest.mark.slow


def shop(serve, host, price_class):
    routes = {
        f"/p/{n}": PRODUCT.replace("Kettle", f"Kettle {n}").replace("19.90", f"1{n}.90")
        + f"<b class={price_class}>€1{n}.90</b><p class=shade>Colour: red {'x' * n}</p>"
        for n in range(6)
    }
    return serve(routes | {"/": page(*routes)}, host)


def trained(*arguments):
    app = Commands()
    app.command()(train)
    result = CliRunner().invoke(app, [*map(str, arguments), "-f", "json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_selectors_are_learned_for_each_host_and_work_without_the_markup(crawler, serve):
    sites = [shop(serve, "127.0.0.1", "price"), shop(serve, "127.0.0.2", "cost")]
    start = [site.url() for site in sites]
    items = {"product": {"template": "product", "match": ["/p/*"]}}
    crawler.run(*start, items=items)
    job, asked = crawler.folder / "test.yaml", len(sites[0].hits)
    before = job.read_text()
    report = trained(job, "--field", "price")["fields"]
    assert [(one["selector"]["css"], one["learned"], one["tested"]) for one in report] == [
        (".price", [4, 4], [2, 2]),
        (".cost", [4, 4], [2, 2]),
    ]
    assert job.read_text() == before

    out = crawler.cli("train", job, "--write").stdout
    assert 'items.product.fields.name: {css: "h1", semantic: true}' in out
    trained(job, "-e", sites[0].url("/p/1"), "colour=red x", "--write")
    assert load_job(job).sites["127.0.0.2"].items["product"].fields["price"].css == ".cost"
    assert len(sites[0].hits) == asked

    written = json.loads(job.read_text())
    crawl = crawler.run(*written.pop("start"), **written)
    found = crawler.sql(
        "SELECT price::DOUBLE, colour, _found_by->>'price' FROM test.product "
        "WHERE crawl = ? AND url LIKE '%/p/3'",
        crawl.crawl,
    )
    assert found == [(13.9, "red xxx", "css")] * 2
    with pytest.raises(InputError, match="no copy"):
        trained(job, "-e", sites[0].url("/p/99"), "name=x")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no archived pages"),
        (["--item", "its"], "did you mean 'it'"),
        (["--field", "nam"], "did you mean 'name'"),
        (["name=x"], "--example URL FIELD=VALUE"),
        (["-e", "a.example", "name"], "FIELD=VALUE, not 'name'"),
    ],
)
def test_bad_input_is_refused_and_makes_no_home(crawler, arguments, cause):
    with pytest.raises(InputError, match=cause):
        trained(crawler.job_file(items={"it": {"fields": {"name": {}}}}), *arguments)
    assert not crawler.home.exists()
