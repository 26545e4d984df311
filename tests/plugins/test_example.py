"""The example plugin, built as a wheel and installed in a temporary folder."""

import hashlib
import hmac
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from crawl_assets.errors import InputError
from crawl_assets.jobs import plugins
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.records import item_fingerprint
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.server import Reply

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
JOB = (EXAMPLE / "job.yaml").read_text()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    build = f"import hatchling.build as b; b.build_wheel({str(folder)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=EXAMPLE, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def load(installed, tmp_path, monkeypatch):
    def with_change(old, new):
        assert old in JOB
        (tmp_path / "job.yaml").write_text(JOB.replace(old, new))
        return load_job(tmp_path / "job.yaml")

    monkeypatch.syspath_prepend(installed)
    plugins._installed.cache_clear()
    yield with_change
    plugins._installed.cache_clear()


@pytest.mark.slow
def test_all_four_kinds_work_and_the_tables_outlive_the_plugin(crawler, serve, installed):
    site = serve({"/": page("/a", "/b", title="Storm Kettle"), "/a": page(title="Mug")})
    site.routes["/b"] = Reply("No", status=403)
    job = JOB.replace("https://example.com/", site.url("/"))
    (crawler.folder / "job.yaml").write_text(job.replace("fetch:", "fetch:\n  delay: 0"))
    with open_home() as home:
        home.vault.store("example", "sesame")
    own = shutil.copytree(installed, crawler.folder / "site")
    crawler.cli("run", "job.yaml", env=crawler.env | {"PYTHONPATH": str(own)})
    shutil.rmtree(own)

    for hit in site.hits:
        signature = hmac.new(b"sesame", site.url(hit.path).encode(), hashlib.sha256).hexdigest()
        assert hit.headers["x-signature"] == signature
    assert (crawler.folder / "out/slugs.txt").read_text() == "storm_kettle\n"
    assert crawler.outcomes() == {"/": "fetched", "/a": "fetched", "/b": "failed:hook"}
    assert crawler.sql("SELECT slug, words FROM signed.page") == [("storm_kettle", 2)]
    assert crawler.sql("SELECT url, reason FROM rejects") == [(site.url("/a"), "too_short")]
    ((crawl,),) = crawler.sql("SELECT crawl FROM crawls")
    refusal = crawler.cli("backfill", crawl, exits=2).stderr
    assert "cannot use its transform slug" in refusal and "Install the plugin" in refusal


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sign:", "sing:", ":5: fetch.hooks[0].sing: unknown hook or key; did you mean 'sign'?"),
        ("key:", "kye:", ":5: fetch.hooks[0].sign.kye: unknown key; did you mean 'key'?"),
        ("{slug: {separator: _}}", "slugg", ":10: items.page.fields.slug.transform[0]: 'slugg' is"),
        ("separator:", "seperator:", ":10: items.page.fields.slug.transform[0].slug.seperator: un"),
        ("at_least: 2", "at_least: two", ":12: items.page.pipeline[0].word_count.at_least: must"),
        ("of: title", "of: titel", "did you mean 'title'?"),
        ("column:", "colum:", ":14: exports[0].options.colum: unknown key; did you mean 'column'?"),
    ],
)
def test_each_kind_has_its_options_checked_by_line(load, old, new, message):
    with pytest.raises(InputError) as refusal:
        load(old, new)
    assert message in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_transforms_options_and_version_are_part_of_the_fingerprint(load, monkeypatch):
    def spec(transform):
        return item_fingerprint(load("{slug: {separator: _}}", transform), "page")

    plain = spec("slug")
    assert plain == spec("{slug: {separator: '-'}}") != spec("{slug: {separator: 007}}")
    monkeypatch.setattr(plugins.TRANSFORMS.find("slug"), "version", "2")
    assert spec("slug") != plain
