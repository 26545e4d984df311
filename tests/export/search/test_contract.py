"""What both indexes must do."""

import random

import pytest

from crawl_assets.engine.apply.delete import delete_job
from crawl_assets.engine.retention.evict import evict, policy_of
from crawl_assets.engine.retention.reset import reset
from crawl_assets.errors import InputError
from crawl_assets.export.search import opensearch
from crawl_assets.export.search.index import Entry
from crawl_assets.export.search.place import open_index
from crawl_assets.export.search.query import LINK_WEIGHT, search
from crawl_assets.export.search.text import indexed_terms
from crawl_assets.export.search.update import update_jobs
from crawl_assets.store.home import open_home
from tests.export.search.pages import article, filler, found, results
from tests.support.server import Reply

pytestmark = pytest.mark.usefixtures("backend")


def entry(number, text, *, title="", job="test", standing=0, simhash=None, language=None):
    simhash = random.Random(number).getrandbits(64) - 2**63 if simhash is None else simhash
    url = f"http://example.com/{number}"
    numbers = (2**62 + number, number, simhash, standing, len(url))
    analysed = (" ".join(indexed_terms(part, language)) for part in (title, text))
    return Entry(*numbers, url, title, text, job, *analysed)


def put(crawler, *entries, removed=()):
    with open_index(crawler.home) as index, index.writing():
        index.change(entries, removed)


def test_an_index_lists_what_it_holds(crawler, monkeypatch):
    monkeypatch.setattr(opensearch, "PAGE", 7)
    monkeypatch.setattr(opensearch, "BULK_BYTES", 1000)
    with open_index(crawler.home) as index:
        assert (index.exists(), index.jobs(), list(index.entries("test"))) == (False, [], [])
        assert search(index, "anything") == []
    entries = [entry(n, "word") for n in range(30)]
    put(crawler, *entries, entry(30, "word", job="other"), entry(31, "word", job="third"))
    put(crawler, removed=[entries[0].entry, entry(31, "").entry, 5])
    with open_index(crawler.home) as index:
        assert (index.exists(), index.jobs()) == (True, ["other", "test"])
        assert sorted(index.entries("test")) == [one.entry for one in entries[1:]]
    assert found(crawler, "word", job="other") == ["/30"]


def test_words_are_stemmed_in_the_language_of_their_page(crawler):
    put(
        crawler,
        entry(1, "Hier " * 60 + "stehen Häuser an der Mauer", language="de"),
        entry(2, "Les écoles nationales", language="fr"),
        entry(3, "Новые книги", language="ru"),
        entry(4, "corn, 10⁶ ears", language="en"),
    )
    asked = {"Haus": "/1", "nationaux": "/2", "ecoles": "/2", "книгами": "/3", "10": "/4"}
    assert {query: found(crawler, query) for query in asked} == {q: [p] for q, p in asked.items()}
    assert "Häuser" in results(crawler, "Haus")[0].snippet
    assert found(crawler, "corner") == found(crawler, "106") == []


def test_words_are_found_whole_in_japanese_chinese_and_korean(crawler):
    put(
        crawler,
        entry(1, "ソフトをインストールする方法"),
        entry(2, "インスタンスとツールとストリーム" * 5),
        entry(3, "图书馆周末开放"),
        entry(4, "地图和书在旅馆"),
        entry(5, "새로운 도서관은 강가에 있습니다. 책을 빌릴 수 있고"),
        entry(6, "서울 도시 관광 정책"),
    )
    asked = {"インストール": "/1", "インストールの方法": "/1", "图书馆": "/3", "周末的图书馆": "/3"}
    asked |= {"도서관": "/5", "도서관에서": "/5", "책": "/5"}
    assert {query: found(crawler, query) for query in asked} == {q: [p] for q, p in asked.items()}


def test_scores_are_bm25(crawler):
    put(crawler, entry(1, "tide tide moon sun"), entry(2, "tide sun"), entry(3, "moon sun sun"))
    idf = 0.470004  # ln(1 + (3 - 2 + 0.5) / (2 + 0.5))
    expected = [
        idf * n * 2.2 / (n + 1.2 * (0.25 + 0.75 * size / 3)) for n, size in ((2, 4), (1, 2))
    ]
    scores = [result.score / (1 + LINK_WEIGHT / 2) for result in results(crawler, "tides")]
    assert scores == pytest.approx(expected, rel=1e-4)


def test_titles_phrases_and_link_rank_break_ties(crawler):
    put(
        crawler,
        *(entry(1, "otter", title="river"), entry(2, "otter", title="otter")),
        *(entry(3, "wall and sea"), entry(4, "and sea wall")),
        *(entry(n, "lamp", standing=-2) for n in range(10, 200)),
        entry(200, "lamp", standing=6),
    )
    assert found(crawler, "otter") == ["/2", "/1"]
    assert found(crawler, "sea wall") == ["/4", "/3"]
    assert found(crawler, "lamp", limit=1) == ["/200"]


def test_a_crowd_of_near_duplicates_is_one_result_and_hides_nothing(crawler):
    crowd = [entry(n, f"ferry ferry n{n}", simhash=-1 ^ 1 << n % 60) for n in range(300)]
    put(crawler, *crowd, entry(300, "ferry at night"))
    assert found(crawler, "ferry")[1:] == ["/300"]
    assert found(crawler, "n77") == ["/77"]


def test_any_text_is_a_query(crawler):
    texts = [
        "Café STRASSE İzmir",
        "東京の天気",
        "हिन्दी भाषा",
        "C++ and pg_dump --force",
        "Привет мир",
    ]
    put(crawler, *(entry(n, text) for n, text in enumerate(texts)))
    asked = {"cafe\u0301": 0, "straße": 0, "izmir": 0, "天気": 1, "भाषा": 2, "ПРИВЕТ": 4}
    asked |= dict.fromkeys(['"pg_dump', "-force", "title:(c++", "AND", "NOT dump\x00\ud800"], 3)
    for query, number in asked.items():
        assert found(crawler, query) == [f"/{number}"], query
    for query in ("", " ", "*", "*:*", "\\", '"', "😀", "x" * 100_000, filler(0, 50_000), "{}"):
        assert found(crawler, query) == []


def test_only_what_changed_is_written_and_what_went_is_removed(crawler, serve):
    names = ["same", "edited", "gone", "moved", "hidden", "failing"]
    site = serve({f"/{name}": article(name, f"harbour {filler(name)}") for name in names})
    site.routes["/"] = article("Home", filler(0), *site.routes)
    job = {"search": True, "fetch": {"retries": 0}}

    def counts():
        return crawler.run(site.url(), **job).summary["derived"]["search_index"]

    assert counts() == {"pages": 7, "written": 7, "removed": 0}
    assert counts() == {"pages": 7, "written": 0, "removed": 0}
    site.routes |= {
        "/edited": article("edited", f"lighthouse {filler(1)}"),
        "/gone": Reply(status=410),
        "/moved": Reply(status=301, headers={"Location": "/same"}),
        "/hidden": article("hidden", "harbour", head='<meta name="robots" content="noindex">'),
        "/failing": Reply(status=500),
    }
    assert counts()["pages"] == 4
    assert sorted(found(crawler, "harbour")) == ["/failing", "/same"]
    (result,) = results(crawler, "lighthouses")
    assert (result.url, result.title, result.job) == (site.url("/edited"), "edited", "test")
    assert "lighthouse w" in result.snippet


def test_pages_leave_with_their_dataset_their_job_and_a_reset(crawler, serve):
    site = serve({f"/{name}": article(name, f"quay {filler(name)}") for name in "abc"})
    for job, paths in (("one", "ab"), ("one-more", "bc")):
        crawler.run(*(site.url(f"/{path}") for path in paths), name=job, search=True)
    assert sorted(found(crawler, "quay")) == ["/a", "/b", "/c"]
    with open_home() as home:
        assert evict(home, policy_of(home, keep=0), at_once=True).victims
        assert sorted(found(crawler, "quay", job="one")) == ["/a", "/b"]
        crawler.run(site.url("/b"), name="one", search=True)
        assert found(crawler, "quay", job="one") == ["/b"]
        delete_job(home, "one")
        assert [result.job for result in results(crawler, "quay")] == ["one-more"] * 2
        put(crawler, entry(1, "quay", job="stray"))
        assert update_jobs(home)["stray"] == {"pages": 0, "written": 0, "removed": 1}
        reset(home)
    assert found(crawler, "quay") == []


def test_a_server_index_refuses_a_second_home(crawler, backend):
    if backend == "tantivy":
        pytest.skip("it lies within its home")
    put(crawler, entry(1, "word"))  # as an earlier release left it, with no owner
    with open_index(crawler.home) as index:
        index.claim("first")
        index.claim("first")
    with open_home(crawler.home) as home, pytest.raises(InputError, match="is another home's"):
        update_jobs(home)
    with open_index(crawler.home) as index:
        assert len(list(index.entries("test"))) == 1
