import json
from decimal import Decimal

import pytest

from tests.support.reading import followed, page_of, read, refusals

LISTING = (
    "<a href=/about>About</a>"
    "<div class=card><a href=/p/1>One</a><b data-price=1.250>5 €</b><img src=1.png></div>"
    "<div class=card><a href=/p/2>Two</a></div>"
    "<nav><a href='?page=2' class=next>Next</a></nav>"
)


def test_with_rules_only_picked_links_are_followed_and_pagination_is_free():
    reading = read(LISTING, follow=[{"css": ".card a"}, {"css": "a.next", "pagination": True}])
    assert [one[4:6] for one in reading.links] == [(1, "follow"), (1, None), (1, None), (0, None)]
    assert followed(read(LISTING, follow=[])) == []


def test_a_rule_may_pick_a_box_an_attribute_or_text():
    assert followed(read(LISTING, follow=["nav"])) == ["/x/y?page=2"]
    assert followed(read(LISTING, follow=["//a[.='Two']/@href"])) == ["/p/2"]
    page = "<link rel=next href=/n><button data-to=/m></button><script>go('/r?a=1&copy=2')</script>"
    rules = ["link[rel=next]", {"css": "button", "attr": "data-to"}, {"regex": r"go\('(.*?)'"}]
    assert followed(read(page, follow=rules)) == ["/n", "/m", "/r?a=1&copy=2"]


def test_a_sites_rules_replace_the_jobs_and_match_confines_a_rule():
    job = {"follow": ["nav"], "sites": {"a.example": {"follow": [{"css": "a", "match": "/x/*"}]}}}
    assert len(followed(read(LISTING, **job))) == 4
    assert followed(read(page_of(LISTING, "/other"), **job)) == []
    elsewhere = read(page_of(LISTING, "http://b.example/"), **job)
    assert followed(elsewhere) == ["http://b.example/?page=2"]


@pytest.mark.parametrize("head", ["", "<meta name=robots content=nofollow>"])
def test_what_a_rule_picks_is_followed_despite_nofollow(head):
    page = f"{head}<a class=x href=/a rel=nofollow></a><a href=/b rel=nofollow></a>"
    assert refusals(read(page, follow=["a.x"])) == {"/a": None, "/b": "nofollow"}


def test_noindex_gives_way_to_an_items_match_and_to_meta_robots():
    page = "<meta name=robots content=none><h1>Kettle</h1><a href=/a rel=nofollow>a</a>"
    item = {"fields": {"name": "h1"}}
    assert read(page, items={"it": item}).problem == "noindex"
    named = read(page, items={"it": item | {"match": ["/x/*"]}})
    assert (len(named.records), named.problem, followed(named)) == (1, None, [])
    ignoring = read(page, items={"it": item}, fetch={"meta_robots": "ignore"})
    assert (len(ignoring.records), ignoring.problem, followed(ignoring)) == (1, None, ["/a"])
    following = read(page, items={"it": item}, fetch={"meta_robots": "follow"})
    assert (following.records, following.problem, followed(following)) == ([], "noindex", ["/a"])


def test_values_are_carried_from_each_row_to_its_own_page():
    carry = {"price": "b", "exact": {"css": "b", "attr": "data-price"}}
    carry["photo"] = {"css": "img", "attr": "src"}
    fields = {
        "price": {"css": ".price", "carried": "price", "type": "money"},
        "exact": {"carried": "exact", "type": "decimal"},
        "photo": {"carried": "photo", "type": "url"},
    }
    job = {"follow": [{"each": ".card", "css": "a", "carry": carry}]}
    first, second = (one[7] for one in read(LISTING, **job).links[1:3])
    assert second is None
    detail = page_of("<html lang=de><p>", "/p/1", carry=first)
    ((_, row),) = read(detail, items={"thing": {"fields": fields}}, **job).records
    assert (row["price"], row["price_currency"], row["exact"]) == (5, "EUR", Decimal("1.25"))
    assert row["photo"] == "http://a.example/x/1.png"
    assert json.loads(row["_found_by"])["price"] == "carried"


def test_a_json_response_leads_on_by_links_and_by_templates():
    rules = [{"json": "next", "pagination": True}, {"json": "items[*].id", "url": "/p/{value}"}]
    reading = read({"next": "?p=2", "items": [{"id": 0}, {"id": "a/b?c"}]}, follow=rules)
    assert followed(reading) == ["/x/y?p=2", "/p/0", "/p/a%2Fb%3Fc"]


def test_a_cursor_replaces_its_parameter_until_it_runs_out():
    rules = [{"json": "cursor", "param": "after"}]
    page = page_of({"cursor": "a+b=&"}, "/api?after=old&n=5")
    assert followed(read(page, follow=rules)) == ["/api?n=5&after=a%2Bb%3D%26"]
    for last in (None, "", False):
        assert read({"cursor": last}, follow=rules).links == []


def test_pages_are_counted_while_a_condition_holds():
    rules = [{"json": "page", "add": 1, "param": "page", "when": "items"}]
    assert followed(read({"page": 1, "items": [1]}, follow=rules)) == ["/x/y?page=2"]
    assert read({"page": 2, "items": []}, follow=rules).links == []


def test_each_post_body_is_its_own_request_and_a_value_cannot_reshape_it():
    rules = [{"json": "next[*]", "post": {"after": "{value}", "note": "at {value}"}}]
    links = read({"next": [7, 'x","admin":"1']}, follow=rules).links
    assert [json.loads(one[6]) for one in links] == [
        {"after": 7, "note": "at 7"},
        {"after": 'x","admin":"1', "note": 'at x","admin":"1'},
    ]
    assert links[0][0].url == links[1][0].url == "http://a.example/x/y"
    assert links[0][0].key != links[1][0].key


def test_a_rule_with_no_selector_makes_a_fixed_request():
    (found,) = read("<p>", follow=[{"url": "/api", "post": {"q": "all"}}]).links
    assert (found[0].url, found[6]) == ("http://a.example/api", '{"q":"all"}')


def test_links_are_picked_from_json_inside_a_page():
    page = '<script>window.S = {"urls": ["/a", "/b"]};</script>'
    assert followed(read(page, follow=[{"json": "urls", "embedded": "script"}])) == ["/a", "/b"]
