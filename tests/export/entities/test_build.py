import json

import networkx as nx
import pyarrow.parquet as pq
import pytest

from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.records import item_fingerprint
from tests.support.graph import AUTHOR, FIRM, ITEMS, crawl_pages, groups, story, thing, whole_graph

TRIPLES = "SELECT subject, predicate, object FROM relations"


@pytest.mark.slow
def test_fields_relations_and_text_have_their_provenance(crawler, serve, entity):
    text = "Yesterday ACME’s chief met Alex  Doe, not Alex Doerr, at the acme of fame."
    pages = story("Alex Doe", "Bo Li", firm="Acme"), story("—", text=text)
    crawl, urls = crawl_pages(crawler, serve, *pages)
    assert crawler.sql("SELECT entity, kind, name FROM entities ORDER BY ALL") == [
        ("organization:acme", "organization", "Acme"),
        ("person:alex doe", "person", "Alex Doe"),
        ("person:bo li", "person", "Bo Li"),
    ]
    said = "SELECT entity, url, field, surface, found_by, position FROM mentions"
    assert set(crawler.sql(f"{said} WHERE job = 'test' AND crawl = $1", crawl.crawl)) == {
        ("person:alex doe", urls[0], "author", "Alex Doe", "field", None),
        ("person:bo li", urls[0], "author", "Bo Li", "field", None),
        ("organization:acme", urls[0], "firm", "Acme", "field", None),
        ("organization:acme", urls[1], "text", "ACME", "known", 10),
        ("person:alex doe", urls[1], "text", "Alex Doe", "known", 27),
    }
    assert set(crawler.sql("FROM relations")) == {
        (who, "worksFor", "organization:acme", "test", crawl.crawl, urls[0], "field")
        for who in ("person:alex doe", "person:bo li")
    }
    counts = {"mentions": 5, "relations": 2, "identifiers": 0, "not_names": 1}
    assert crawl.summary["derived"]["entity_graph"] == counts
    before = whole_graph(crawler)
    entity("rebuild")
    assert whole_graph(crawler) == before


@pytest.mark.slow
def test_nested_fields_are_paired_within_each_entry(crawler, serve):
    page = "<ul><li><b class=by>Ann A</b><i class=firm>One</i><li><b class=by>Ben B</b>"
    page += "<i class=firm>Two</i></ul>"
    staff = {"css": "li", "many": True, "fields": {"who": AUTHOR, "at": FIRM}}
    relations = [
        {"subject": "staff.who", "predicate": "at", "object": "staff.at"},
        {"subject": "url", "predicate": "lists", "object": "staff.at"},
    ]
    items = {"team": {"fields": {"staff": staff}, "relations": relations}}
    _, (url,) = crawl_pages(crawler, serve, page, items=items)
    assert set(crawler.sql(TRIPLES)) == {
        ("person:ann a", "at", "organization:one"),
        ("person:ben b", "at", "organization:two"),
        (f"page:{url}", "lists", "organization:one"),
        (f"page:{url}", "lists", "organization:two"),
    }


@pytest.mark.slow
def test_schema_org_data_needs_no_items(crawler, serve):
    paper = thing("NewsMediaOrganization", "The Post", "https://www.post.example/", **{"@id": "#p"})
    alex = thing("Person", "Alex Doe", "https://twitter.com/", worksFor={"@id": "#p"})
    authors = [alex, "Bo Li", "The Post", "https://post.example/staff/1", 17, False]
    article = {"@type": "NewsArticle", "headline": "Rain", "url": "https://post.example/r"}
    article |= {"author": authors, "publisher": {"@id": "#p"}}
    product = """<div itemscope itemtype="https://schema.org/Product"><b itemprop=name>Anvil</b>
        <i itemprop=brand itemscope itemtype="https://schema.org/Brand"><b itemprop=name>Acme</b>"""
    hidden = "<meta name=robots content=noindex>" + story(data=thing("Person", "Not Kept"))
    pages = story(data={"@graph": [article, paper]}), product, hidden
    _, urls = crawl_pages(crawler, serve, *pages, items={}, graph=True)
    page, post = f"page:{urls[0]}", "organization:the post"
    assert set(crawler.sql(TRIPLES)) == {
        (page, "author", "person:alex doe"),
        (page, "author", "person:bo li"),
        (page, "author", post),
        (page, "publisher", post),
        ("person:alex doe", "worksFor", post),
        ("product:anvil", "brand", "organization:acme"),
    }
    names = {name for (name,) in crawler.sql("SELECT name FROM entities")}
    assert names == {"Rain", "Alex Doe", "Bo Li", "The Post", "Anvil", "Acme"}
    identifiers = crawler.sql("SELECT entity, identifier, url FROM entity_identifiers")
    assert identifiers == [(post, "post.example", urls[0])]


@pytest.mark.slow
def test_a_job_that_ignores_noindex_has_those_pages_entities(crawler, serve):
    shy = "<meta name=robots content=noindex>" + story(data=thing("Person", "Bo Li"))
    fetch = {"delay": 0, "meta_robots": "ignore"}
    crawl_pages(crawler, serve, shy, items={}, graph=True, fetch=fetch)
    assert crawler.sql("SELECT entity FROM entities") == [("person:bo li",)]


@pytest.mark.slow
def test_two_jobs_agree_and_initials_part_when_a_second_name_fits(crawler, serve):
    wiki = "https://wiki.example/Acme"
    first = story("Alex Doe", "A. Doe", "José Ruiz", data=thing("Organization", "Acme Ltd", wiki))
    crawl_pages(crawler, serve, first)
    assert groups(crawler)["person:alex doe"] == {"Alex Doe", "A. Doe"}
    data = [thing("Corporation", "Acme", {"@id": "http://WIKI.example/Acme/"})]
    data.append(thing("Person", "Cy", wiki))
    crawl_pages(crawler, serve, story("Ada Doe", "JOSE\u0301\xa0RUIZ", data=data), name="other")
    assert groups(crawler) == {
        "organization:acme ltd": {"Acme", "Acme Ltd"},  # the older id stays
        "person:alex doe": {"Alex Doe"},
        "person:ada doe": {"Ada Doe"},
        "person:a. doe": {"A. Doe"},
        "person:cy": {"Cy"},
        "person:josé ruiz": {"José Ruiz", "JOSE\u0301 RUIZ"},
    }


@pytest.mark.slow
def test_exports_hold_the_graph_and_any_name_stays_text(crawler, serve, entity, tmp_path):
    odd = "R&D <\"x\"> \x01 'é'"
    page = story("Alex Doe", firm="Acme", data=thing("Person", "Bo Li", worksFor=odd))
    crawl_pages(crawler, serve, story("Cy Young"), name="other")
    exports = [{"to": "job.graphml"}, {"to": "job", "format": "graph_parquet"}]
    exports.append({"table": "entities", "to": "entities.jsonl"})
    crawl_pages(crawler, serve, page, page, exports=exports)
    entity("export", "--to", tmp_path / "all.graphml")
    entity("export", "--to", tmp_path / "one", "--job", "test")
    whole, own = (nx.read_graphml(tmp_path / f"{name}.graphml") for name in ("all", "job"))
    assert set(whole) - set(own) == {"person:cy young"}
    assert own.edges["person:alex doe", "organization:acme"]["pages"] == 2
    (firm,) = own.successors("person:bo li")
    assert own.nodes[firm]["name"] == odd.replace("\x01", "\\u0001")
    for folder in ("job", "one"):
        nodes, edges = (
            pq.read_table(tmp_path / folder / f"{n}.parquet") for n in ("nodes", "edges")
        )
        assert set(nodes["name"].to_pylist()) == {"Alex Doe", "Acme", "Bo Li", odd}
        assert edges["predicate"].to_pylist() == ["worksFor"] * 2
    lines = (tmp_path / "entities.jsonl").read_text().splitlines()
    assert {json.loads(line)["name"] for line in lines} == {"Alex Doe", "Acme", "Bo Li", odd}


def test_a_job_that_does_not_use_it_pays_nothing(crawler, serve):
    crawl, _ = crawl_pages(crawler, serve, story(data=thing("Person", "Bo Li")), items={})
    assert "entity_graph" not in crawl.summary.get("derived", {})
    assert crawler.sql("FROM entities") == []


def _item(relation=None, **field):
    relations = (
        [dict(zip(("subject", "predicate", "object"), relation, strict=True))] if relation else []
    )
    return {"items": {"a": {"fields": {"who": field or AUTHOR}, "relations": relations}}}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (_item(type="entity"), "needs a kind"),
        (_item(entity="person"), "needs `type: entity`"),
        (_item(type="entity", entity="a:b"), "must start with a letter"),
        (_item(type="entity", entity="page"), "kept for pages"),
        (_item(("whom", "wrote", "url")), "did you mean 'who'"),
        (_item(("url", "is", "url")), "one end must be"),
        (_item() | {"graph": {"text": "body"}}, "no field of type text is named 'body'"),
        ({"graph": {"model": "./models/ner"}}, "models/ner does not exist"),
    ],
)
def test_a_bad_job_is_refused(crawler, keys, cause):
    with pytest.raises(InputError, match=cause):
        load_job(crawler.job_file("https://a.example/", **keys))


def test_relations_are_no_part_of_an_items_fingerprint(crawler):
    plain = {"story": ITEMS["story"] | {"relations": []}}
    jobs = [load_job(crawler.job_file(items=items)) for items in (ITEMS, plain)]
    assert len({item_fingerprint(job, "story") for job in jobs}) == 1
