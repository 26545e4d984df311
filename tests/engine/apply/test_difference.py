"""Which changes are free, and which are costly."""

import pytest

from crawl_assets.engine.apply.difference import changes
from crawl_assets.jobs.model import Job

ITEM = {"fields": {"title": "h1", "tag": ".tag"}}
BASE = {
    "name": "news",
    "start": ["https://www.a.example/"],
    "scope": {"include": ["/news/*"], "exclude": ["/news/old/*"]},
    "items": {"page": ITEM},
}


def found(old=None, **keys):
    jobs = (Job.model_validate(BASE | own) for own in (old or {}, keys))
    return {change.key: change for change in changes(*jobs)}


def scope(**keys):
    return {"scope": BASE["scope"] | keys}


def fields(**own):
    return {"items": {"page": {"fields": own}}}


@pytest.mark.parametrize(
    ("keys", "key", "cost"),
    [
        ({"start": [*BASE["start"], "https://b.example/"]}, "start", None),
        ({"frontier": {"max_pages": 5}}, "frontier.max_pages", None),
        ({"frontier": {"max_depth": 11}}, "frontier.max_depth", None),
        ({"fetch": {"delay": "5s"}}, "fetch.delay", None),
        ({"schedule": {"cron": "0 4 * * *"}}, "schedule", None),
        ({"exports": [{"item": "page", "to": "a.csv"}]}, "exports", None),
        ({"items": {"page": ITEM, "other": ITEM}}, "items.other", None),
        (scope(include=["/n*"]), "scope.include", None),
        (scope(include=[]), "scope.include", None),
        (scope(exclude=["/news/old/1*"]), "scope.exclude", None),
        (scope(domains=["a.example", "b.example"]), "scope.domains", None),
        (scope(domains=["b.example"]), "scope.domains", "urls"),
        (scope(include=["/news/2*"]), "scope.include", "urls"),
        (scope(exclude=["/news/o*"]), "scope.exclude", "urls"),
        ({"frontier": {"max_depth": 2}}, "frontier.max_depth", "urls"),
        (fields(title="h2", tag=".tag"), "items.page.fields.title.css", "records"),
        (fields(title="h1"), "items.page.fields.tag", "records"),
        (
            fields(title={"css": "h1", "min_fill": 1}, tag=".tag"),
            "items.page.fields.title.min_fill",
            None,
        ),
        ({"items": {"page": ITEM | {"pipeline": ["clean"]}}}, "items.page.pipeline", "records"),
        ({"items": {}}, "items.page", "records"),
        ({"sites": {"a.example": fields(title="h2")}}, "sites.a.example", "records"),
    ],
)
def test_each_change_has_its_cost(keys, key, cost):
    assert {name: change.cost for name, change in found(**keys).items()} == {key: cost}


def test_order_and_spelled_out_defaults_are_no_change():
    assert not found(**fields(tag={"css": ".tag", "type": "text"}, title="h1"), fetch={"delay": 1})
    assert not found(scope(include=["/a", "/b"]), **scope(include=["/b", "/a"]))


def test_a_site_that_names_a_default_overrides_the_job():
    old, new = ({"sites": {"a.example": {"fetch": own}}} for own in ({}, {"delay": 1}))
    assert list(found(old, **new)) == ["sites.a.example.fetch.delay"]


def test_no_password_is_printed():
    login = {"login": {"basic": {"username": "u", "password": "hunter2"}}}
    headers = {"headers": {"X-Key": "hunter2"}, "proxy": "http://u:hunter2@p.example"}
    shown = found(fetch=headers, sites={"a.example": login | {"fetch": headers}})
    assert len(shown) == 3 and not any("hunter2" in change.text for change in shown.values())


def test_no_token_of_a_remote_browser_is_printed():
    old, new = ({"browser": {"endpoints": [f"wss://b.example/?token=hunter{n}"]}} for n in (2, 3))
    shown = [*found(**new).values(), *found(old, **new).values(), *found(old).values()]
    assert len(shown) == 3 and not any("hunter" in change.text for change in shown)


def test_no_key_in_a_seed_is_printed():
    seeds = [
        "https://a.example/?api_key=hunter2-0123456789",
        {"url": "a.example", "post": {"token": "hunter2"}},
    ]
    text = found(start=seeds)["start"].text
    assert "api_key=[withheld]" in text and "token" in text and "hunter2" not in text
