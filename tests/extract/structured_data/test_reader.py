import json

import pytest

from crawl_assets.extract.page import Page
from crawl_assets.extract.structured_data import Found, structured_data_of


def read(html):
    return structured_data_of(Page("http://a.example/x/y", html.encode()))


def block(data):
    text = data if isinstance(data, str) else json.dumps(data)
    return f'<script type="application/ld+json">{text}</script>'


def values(structured_data, name):
    return [found.value for found in structured_data.lookup(name)]


def test_graphs_and_arrays_are_read_and_a_broken_block_costs_nothing_else():
    structured_data = read(
        block({"@graph": [{"@type": "Product", "name": "A"}]})
        + block("{broken")
        + block([{"@type": ["Thing", "http://schema.org/Product"], "name": "B"}])
    )
    assert [thing["name"] for thing in structured_data.things("Product")] == ["A", "B"]


@pytest.mark.parametrize(
    "text",
    [
        '{"@type": "Product", "name": "A & B",}',
        '//<![CDATA[\n{"@type": "Product", "name": "A &amp; B"};\n//]]>',
        '{"@type": "WebSite", "url": "http://a.example/"} {"@type": "Product", "name": "A\n& B"}',
        r'{"@type": "Product", "name": {"@value": "A \& B"}}',
    ],
)
def test_common_slips_in_json_ld_are_forgiven(text):
    assert values(read(block(text)), "Product.name") == ["A & B"]


def test_a_json_number_keeps_its_digits():
    structured_data = read(block('{"@type": "Product", "offers": [{"price": 19.90}]}'))
    assert structured_data.lookup("Product.offers.price") == [Found("19.90", "json-ld", "19.90")]


def test_references_are_followed_even_in_a_circle():
    article = {"@type": "NewsArticle", "@id": "#a", "author": {"@id": "#p"}}
    person = {"@type": "Person", "@id": "#p", "name": "Ann", "subjectOf": [{"@id": "#a"}] * 50}
    structured_data = read(block({"@graph": [article, person]}))
    assert values(structured_data, "author") == ["Ann"]
    assert values(structured_data, "Article" + ".author.subjectOf" * 10 + ".author.name") == ["Ann"]
    assert json.dumps(structured_data.things())


@pytest.mark.parametrize("depth", [100, 100_000])
def test_a_block_nested_too_deeply_gives_nothing(depth):
    structured_data = read(block('{"a":' * depth + "1" + "}" * depth))
    assert structured_data.things() == []


def test_values_can_be_stored_and_addresses_keep_their_queries():
    structured_data = read(block(r'{"@type": "Product", "name": "a\ud83d", "url": "/?a=1&copy=2"}'))
    assert values(structured_data, "name") + values(structured_data, "url") == [
        "a\ufffd",
        "/?a=1&copy=2",
    ]


def test_microdata_properties_belong_to_the_nearest_item():
    structured_data = read("""
        <div itemscope itemtype="https://schema.org/Product" itemref="more">
          <p itemprop="brand" itemscope itemtype="https://schema.org/Brand">
            <b itemprop="name">Acme</b>
          <h1 itemprop="name">Kettle</h1><img itemprop="image" src="k.jpg">
          <div itemprop="offers" itemscope><span itemprop="price">1.299</span>
            <link itemprop="availability" href="https://schema.org/InStock"></div></div>
        <p id="more"><meta itemprop="sku" content="K1"></p>""")
    names = ("name", "brand", "image", "availability", "Product.sku")
    assert [values(structured_data, name) for name in names] == [
        ["Kettle"], ["Acme"], ["http://a.example/x/k.jpg"], ["InStock"], ["K1"],
    ]  # fmt: skip
    assert not structured_data.lookup("price")[0].machine
    assert structured_data.lookup("sku")[0].machine


def test_deeply_nested_items_are_cut_into_shallow_ones():
    structured_data = read('<div itemprop="part" itemscope>' * 3000)
    assert json.dumps(structured_data.things()[0]).count("part") < 70


def test_rdfa_is_read_like_microdata():
    structured_data = read("""<div vocab="https://schema.org/" typeof="Product">
        <div rel="schema:offers">
        <p typeof="schema:Offer"><b property="schema:price" content="5">""")
    assert structured_data.lookup("Product.offers.price") == [Found("5", "rdfa", "5")]


def test_a_plain_name_takes_the_best_source_that_answers():
    layers = [
        ("json-ld", block([{"@type": "WebSite", "name": "Site"}, {"@type": "Event", "name": "T"}])),
        (
            "microdata",
            '<p itemscope itemtype="http://schema.org/Book"><b itemprop="name">T</b></p>',
        ),
        ("opengraph", '<meta property="og:title" content="T">'),
        ("meta", '<meta name="DC.title" content="T">'),
        ("structure", "<h1>T</h1>"),
    ]
    for start, (source, _) in enumerate(layers):
        structured_data = read("".join(html for _, html in layers[start:]))
        assert structured_data.lookup("title") == [Found("T", source, "T")]


def test_any_property_or_meta_tag_can_be_named():
    structured_data = read(
        block({"@type": "Recipe", "cookTime": "PT1H"})
        + '<meta property="article:tag" content="a"><meta property="article:tag" content="b">'
    )
    assert values(structured_data, "cook_time") == ["PT1H"]
    assert values(structured_data, "article:tag") == ["a", "b"]
    assert structured_data.lookup("colour") == []


def test_a_page_is_read_once():
    page = Page("http://a.example/", b"<p>x")
    assert structured_data_of(page) is structured_data_of(page)
