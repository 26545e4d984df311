import pytest
from pydantic import ValidationError

from crawl_assets.jobs.items import FollowRule, Item, check_item_name


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"css": "a["}, "not a CSS selector"),
        ({"css": "h1::text"}, "leave out ::text"),
        ({"css": " "}, "is empty"),
        ({"xpath": "//a["}, "not an XPath"),
        ({"xpath": "//a[ends-with(., 'x')]"}, "XPath 1.0 does not have"),
        ({"xpath": "//a[@b=$c]"}, "variable"),
        ({"regex": "("}, "not a regular expression"),
        ({"regex": "(a{1000}){1000}"}, "repeats"),
        ({"json": "$.a["}, "not a JSON path"),
        ({"css": "a", "embedded": "script"}, "needs a `json` path"),
        ({"attr": "href"}, "needs `css` or `xpath`"),
        ({"type": "person"}, "'text', 'integer'"),
        ({"type": "entity"}, "needs a kind"),
        ({"type": "integer", "default": "none"}, "not of type integer"),
        ({"default": ["a"]}, "needs `many: true`"),
        ({"locale": "german"}, "not a locale"),
        ({"type": "date", "timezone": "Mars/Base"}, "not a time zone"),
        ({"currency": "EUR"}, "needs `type: money`"),
        ({"min_fill": 90}, "less than or equal to 1"),
        ({"type": "date", "fields": {"a": "b"}}, "does not apply"),
        ({"transform": {"regex": "a", "split": ","}}, "one change"),
        ({"transform": {"sub": ["a", r"\2"]}}, "cannot replace"),
    ],
)
def test_a_bad_field_is_refused_with_its_cause(field, cause):
    with pytest.raises(ValidationError) as refusal:
        Item.model_validate({"fields": {"a": field}})
    assert cause in refusal.value.errors()[0]["msg"]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({}, "needs `fields` or a `template`"),
        ({"fields": {"URL": "a"}}, "built-in column"),
        ({"fields": {"_key": "a"}}, "starts with _"),
        ({"fields": {"a": "a", "A": "b"}}, "both fill"),
        ({"fields": {"p": {"type": "money"}, "P_currency": "b"}}, "both fill"),
        ({"template": "article", "fields": {"Title": "h1"}}, "both fill"),
        ({"template": "product", "each": "li"}, "cannot go with `each`"),
        ({"template": "product", "match": ["news"]}, "can never match"),
    ],
)
def test_a_bad_item_is_refused_with_its_cause(item, cause):
    with pytest.raises(ValidationError) as refusal:
        Item.model_validate(item)
    assert cause in refusal.value.errors()[0]["msg"]


@pytest.mark.parametrize(
    "rule",
    [{"each": "li"}, {"param": "p"}, {"json": "id", "url": "/p"}, {"css": "a", "add": 1}],
)
def test_a_follow_rule_that_leads_nowhere_is_refused(rule):
    with pytest.raises(ValidationError, match="needs"):
        FollowRule.model_validate(rule)


@pytest.mark.parametrize("name", ["a b", "1a", "../a", "a_LATEST", ""])
def test_an_item_name_must_suit_a_table(name):
    with pytest.raises(ValueError, match=r"table|_latest"):
        check_item_name(name)
