import re
from pathlib import Path

import pytest

from crawl_assets.app.cli.scaffold import init
from crawl_assets.errors import InputError
from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader
from crawl_assets.extract.trial.survey import Surveyor
from crawl_assets.jobs.load import load_job
from tests.support.applying import apply_job
from tests.support.reading import ARTICLE, PRODUCT, page_of

LISTING = "<title>Shop</title><div class=card><h2><a href=/1>Kettle</a></h2>£9.50</div>"


@pytest.mark.parametrize(
    ("kind", "page", "field", "value"),
    [
        ("basic", LISTING, "title", "Shop"),
        ("listing", LISTING, "title", "Kettle"),
        ("news", ARTICLE, "title", "The river rises"),
        ("product", PRODUCT, "name", "Kettle"),
    ],
    ids=["basic", "listing", "news", "product"],
)
def test_each_kind_of_job_loads_and_gives_records(kind, page, field, value, tmp_path):
    path = tmp_path / "job.yaml"
    init(kind, "shop.example/a?b=$c", path)
    job = load_job(path)
    assert (job.name, job.start) == (f"shop_example_{kind}", ["https://shop.example/a?b=$c"])
    ((item, row),) = PageReader(job).read(page_of(page)).records
    assert (item, row[field]) == (job.exports[0].item, value)

    # The keys that it suggests in comments are valid too.
    path.write_text(re.sub(r"(?m)^( *)# (?= *[a-z_]+:)", r"\1", path.read_text()))
    assert load_job(path).scope.include == ["/section/*"]


def test_a_file_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init("news")
    assert load_job(Path("news.yaml")).name == "news"
    Path("news.yaml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        init("news")
    assert Path("news.yaml").read_text() == "mine"


@pytest.mark.parametrize(("kind", "url"), [("shop", None), ("basic", "not a url")])
def test_bad_arguments_write_nothing(kind, url, tmp_path):
    with pytest.raises(InputError, match="is not a"):
        init(kind, url, tmp_path / "job.yaml")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("file", "name"),
    [("My-shop.yaml", "my_shop"), ("select.yaml", "a_example"), ("taken.yaml", "a_example")],
)
def test_a_sites_job_is_named_after_its_file_if_that_name_is_free(file, name, crawler, monkeypatch):
    apply_job(crawler, "https://b.example/", name="taken")
    (crawler.folder / "taken.yaml").unlink()
    page = Page("https://a.example/", PRODUCT.encode(), "text/html", 200, [])
    found = Surveyor(page, page.url, lambda url: page).survey()
    monkeypatch.setattr("crawl_assets.app.cli.init_site.survey_site", lambda site: found)
    init(page.url, None, crawler.folder / file)
    assert load_job(crawler.folder / file).name == name
