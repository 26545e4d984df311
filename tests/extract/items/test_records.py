import json

from crawl_assets.extract.items.records import reject_text
from tests.support.reading import page_of, read, rows

LIST = "<ul><li><a href=/1>One</a> <b>1.50</b><li><a href=/2>Two</a><li><b>3</b></ul>"
FIELDS = {"name": "a", "price": {"css": "b", "type": "decimal"}}


def keys(page, **item):
    return [row["_key"] for row in rows(page, fields=FIELDS, **item)]


def test_the_default_key_is_the_page_and_the_position():
    assert keys(LIST) == ["http://a.example/x/y"]
    assert keys(LIST, each="li") == [f"http://a.example/x/y#{n}" for n in (1, 2, 3)]
    assert keys(page_of(LIST, post='{"page":1}')) != keys(page_of(LIST, post='{"page":2}'))


def test_a_key_is_made_of_values_and_a_record_without_one_is_refused():
    assert keys(LIST, each="li", key="price") == ["1.5", "3"]
    assert keys(LIST, key=["price", "name"]) == keys(LIST, key=["name", "price"])
    reading = read(LIST, items={"thing": {"each": "li", "key": "name", "fields": FIELDS}})
    assert [(reject.item, reject.refusal) for reject in reading.rejects] == [("thing", "key")]


def test_a_record_without_a_required_field_is_refused_and_says_which():
    fields = FIELDS | {"name": {"css": "a", "required": True}}
    reading = read(LIST, items={"thing": {"each": "li", "fields": fields}})
    (reject,) = reading.rejects
    reason, record = reject.refusal, json.loads(reject_text(reject.row))
    assert (reason, record["_missing"], record["price"]) == ("required", ["name"], "3")
    assert len(reading.records) == 2


def test_a_field_finds_its_own_element_only_when_nothing_inside_matches():
    assert [row["a"] for row in rows(LIST, each="a", fields={"a": "a"})] == ["One", "Two"]
    page = "<div class=row>outer <div>inner</div></div>"
    assert rows(page, each=".row", fields={"a": "div"})[0]["a"] == "inner"


def test_a_bare_name_under_each_is_not_answered_by_the_whole_page():
    page = "<meta name=author content=Page><p><i itemprop=author>Own</i><p>none"
    assert [row["author"] for row in rows(page, each="p", fields={"author": None})] == ["Own", None]


def test_match_confines_an_item():
    assert keys(LIST, match=["/other/*"]) == []
    assert len(keys(LIST, match=["/x/*"])) == 1


def test_an_item_for_an_api_gives_no_blank_record_for_the_pages_beside_it():
    assert rows(LIST, fields={"a": "$.a"}) == []


def test_a_site_changes_how_a_field_is_found_and_keeps_its_type():
    override = {"match": ["/shop/*"], "fields": {"price": "//li[3]/b", "extra": "li"}}
    job = {
        "items": {"thing": {"fields": FIELDS}},
        "sites": {"b.example": {"items": {"thing": override}}},
    }
    here = read(LIST, **job).records[0][1]
    there = read(page_of(LIST, "http://b.example/shop/1"), **job).records[0][1]
    assert (here["price"], here["extra"]) == (1.5, None)
    assert (there["price"], there["extra"], there["name"]) == (3, "One 1.50", "One")
    assert read(page_of(LIST, "http://b.example/"), **job).records == []
