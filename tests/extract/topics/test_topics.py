import csv
import io
import json
import random

import pytest
from typer.testing import CliRunner

from crawl_assets.app.cli.main import app
from crawl_assets.engine.retention.reset import reset
from crawl_assets.errors import InputError
from crawl_assets.extract.topics.train import held_out_scores
from crawl_assets.extract.topics.words import url_words, words_in
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from tests.support import needs

WORDS = {
    "climate": ["glacier", "warming", "carbon", "drought", "methane", "ocean"],
    "sport": ["goal", "striker", "league", "referee", "stadium", "keeper"],
    "food": ["butter", "oven", "flour", "garlic", "simmer", "pastry"],
}


def article(subject, seed, links=""):
    words = random.Random(f"{subject}{seed}").choices([*WORDS[subject], "the", "and", "of"], k=80)
    return f"<!doctype html><title>Story</title><main><p>{' '.join(words)}.</p></main>{links}"


def crawl(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def listed(*arguments):
    return json.loads(crawl("topic", "list", *arguments, "--format", "json"))


@pytest.fixture
def archive(crawler, serve):
    """Eight pages on each subject, and proposals for one."""
    pages = {f"/{s[0]}{n}": article(s, n) for s in WORDS for n in range(8)}
    site = serve(pages)
    crawler.run(*map(site.url, pages), name="news")
    crawl("topic", "propose", "climate", "Glaciers", "carbon")
    return site


def test_labels_are_corrected_and_versions_never_change(crawler, archive):
    labels = {row["url"]: row["label"] for row in listed("climate", "--labels")}
    assert len(labels) == 24
    assert {url for url in labels if labels[url] == "yes"} == {
        archive.url(f"/c{n}") for n in range(8)
    }
    assert "precision 1.00, recall 1.00" in crawl("topic", "train", "climate")
    with open_home(crawler.home) as home:
        first = home.ledger.topics.model("climate", 1)

    assert "1 changed" in crawl("topic", "label", "climate", "yes", archive.url("/s0#top"))
    crawl("topic", "propose", "climate", "glacier")
    with open_home(crawler.home) as home:
        reset(home)
    rows = list(csv.reader(io.StringIO(crawl("topic", "list", "climate", "--labels", "-f", "csv"))))
    assert [row[1] for row in rows if row[4] == "person"] == [archive.url("/s0")]
    rows[-1][0] = "Skip"
    with (crawler.folder / "labels.csv").open("w", encoding="utf-16") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], rows[-1]])
    assert "1 changed" in crawl("topic", "label", "climate", "--file", file.name)

    # The page on sport is wrong, and a model that has not seen it says so.
    report = crawl("topic", "train", "climate")
    assert "climate@2 on 9 yes and 14 no" in report and "recall 0.89" in report
    assert archive.url("/s0") in report
    assert [row["version"] for row in listed()] == ["climate@1", "climate@2"]
    with open_home(crawler.home) as home:
        assert first == home.ledger.topics.model("climate", 1)
        assert first != home.ledger.topics.model("climate", 2)


def test_bad_input_changes_nothing(crawler, archive):
    before = listed("climate", "--labels")
    for arguments, message in [
        (("label", "climate", "no", archive.url("/c0"), archive.url("/new")), "no HTML page for"),
        (("label", "climate", "maybe", archive.url("/c0")), "'maybe' is not a label"),
        (("propose", "climate", "zeppelin"), "No archived page has any of these terms"),
        (("propose", "climate", "+"), "has no word"),
        (("propose", "climate", "carbon", "--job", "nws"), "did you mean 'news'"),
        (("propose", "climate@1", "carbon"), "cannot name a topic"),
        (("train", "clmate"), "did you mean 'climate'"),
    ]:
        with pytest.raises(InputError, match=message):
            crawl("topic", *arguments)
    assert listed("climate", "--labels") == before
    crawl("topic", "label", "few", "yes", archive.url("/c0"))
    with pytest.raises(InputError, match="and has 1 and 0"):
        crawl("topic", "train", "few")
    with pytest.raises(InputError, match="needs a version, as in climate@1"):
        load_job(crawler.job_file(frontier={"topic": "climate"}))
    with pytest.raises(InputError, match="names the topic climate@1, which is unknown"):
        crawler.run(archive.url("/c0"), frontier={"topic": "climate@1"})
    assert len(crawler.sql("FROM crawls")) == 1


def test_a_topic_filters_pages_and_the_parts_of_a_listing(crawler, archive, serve):
    crawl("topic", "train", "climate")
    teasers = "<li>Methane and drought</li><li>The striker scores a goal</li>"
    site = serve({"/a": article("climate", 99), "/b": article("food", 99), "/list": teasers})
    items = {
        "story": {"match": ["/a", "/b"], "fields": {"title": "title"}, "topic": "climate@1"},
        "teaser": {"each": "li", "fields": {"text": {"xpath": "."}}, "topic": "climate@1"},
        "any": {"match": ["/a", "/b"], "fields": {"title": "title"}},
    }
    crawler.run(*map(site.url, ("/a", "/b", "/list")), items=items)
    assert crawler.sql("SELECT url FROM test.story") == [(site.url("/a"),)]
    assert crawler.sql("SELECT text FROM test.teaser") == [("Methane and drought",)]
    assert len(crawler.sql("FROM test.any")) == 2
    assert crawler.sql("SELECT item, reason, record->>'_topic' FROM rejects ORDER BY 1") == [
        ("story", "topic", "climate@1"),
        ("teaser", "topic", "climate@1"),
    ]
    scores = dict(crawler.sql("SELECT url, score FROM topic_scores"))
    assert scores[site.url("/b")] < 0.5 < scores[site.url("/a")]
    assert "story: REJECTED (topic)" in crawl("try", crawler.folder / "test.yaml", site.url("/b"))


def test_anchor_text_url_and_linking_page_each_steer(crawler, archive, serve):
    crawl("topic", "train", "climate")
    dull = "".join(f'<a href="/x{n}">more</a>' for n in range(10))
    hints = '<a href="/by-anchor">Glacier warming</a><a href="/carbon-drought">more</a>'
    site = serve(
        {
            "/1": article("sport", 99, f"<nav>{dull}{hints}</nav>"),
            "/2": article("climate", 99, f'<nav>{"<a href=/1></a>" * 20}<a href="/by-page">more'),
        }
    )
    crawler.run(site.url("/1"), site.url("/2"), frontier={"topic": "climate@1", "max_pages": 5})
    assert set(site.paths()[2:]) == {"/by-anchor", "/carbon-drought", "/by-page"}


def test_held_out_scores_do_not_flatter_labels_that_mean_nothing():
    chance = random.Random(1)
    pages = [{f"w{chance.randrange(2000)}": 1 for _ in range(60)} for _ in range(100)]
    answers = [n % 2 == 0 for n in range(100)]
    scores = held_out_scores(pages * 2, answers * 2)  # each page has a copy
    assert sum((s >= 0.5) == a for s, a in zip(scores, answers * 2, strict=True)) < 130


def test_words_in_any_script():
    assert words_in("Ｇlaciers’ CO2, 42 a analysis") == ["glacier", "co2", "analysis"]
    assert words_in("気候変動 जलवायु") == ["気候", "候変", "変動", "जलवायु"]
    assert url_words("http://a.example/sea_level/caf%C3%A9.html") == ["sea", "level", "café"]


@pytest.mark.services
def test_a_steered_crawl_of_the_python_manual_gets_twice_the_pages(tmp_path):
    from benchmarks.topics import MANUAL, measure

    needs.program("nginx")
    if not MANUAL.is_dir():
        needs.missing(f"{MANUAL} is not installed")
    (result,) = measure(["internet"], tmp_path)
    assert result.steered >= 2 * max(result.breadth, result.pages / 5)
    assert result.steered_unseen >= 2 * max(result.breadth_unseen, result.unseen / 5)
