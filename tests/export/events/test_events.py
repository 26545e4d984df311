import csv
import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from crawl_assets.engine.backfill import choose_crawl, run_backfill
from crawl_assets.engine.retention.reset import reset
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.records import item_specs
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.storage import evict

FIELDS = {"name": "h1", "price": {"css": ".price", "type": "money"}}


def product(event="price", **fields):
    return {"items": {"product": {"fields": FIELDS | fields, "event": event}}}


@pytest.fixture
def shop(crawler, serve):
    """Crawls one product at a price."""
    routes = {"/": lambda _: night.html}

    def night(price, list_price=0, **keys):
        night.html = f"<h1>Mug</h1><p class=price>€{price}</p><p class=list>€{list_price}</p>"
        return crawler.run(night.url, **(keys or product()))

    night.url = serve(routes).url("/")
    return night


def prices(crawler):
    return [row[0] for row in crawler.sql("SELECT fields->>'price' FROM events ORDER BY time")]


def extract(crawler, crawl, **keys):
    job = load_job(crawler.job_file("http://127.0.0.1/", **keys))
    with open_home(crawler.home) as home:
        journal = Journal("test", "extract", home.lake.free_bytes, crawl=crawl.crawl)
        run_backfill(home, choose_crawl(home, job, crawl.crawl), journal)


@pytest.mark.slow
def test_a_history_has_each_change_once_however_often_it_is_crawled_or_extracted(crawler, shop):
    crawls = [shop(price) for price in (10, 10, "12.50", 10)]
    assert prices(crawler) == ["10", "12.5", "10"]
    events = crawler.sql("FROM events ORDER BY time")
    assert len({row[0] for row in events}) == 3
    for crawl in crawls[:2]:
        extract(crawler, crawl, **product())
    assert crawler.sql("FROM events ORDER BY time") == events
    query = "SELECT count(*) FROM events JOIN pages USING (crawl, url) WHERE time = finished_at"
    assert crawler.sql(query) == [(3,)]
    assert len(list(crawler.home.glob(f"lake/crawl={crawls[1].crawl}/events/*"))) == 0


@pytest.mark.slow
def test_correcting_an_old_crawl_corrects_what_was_news_after_it(crawler, shop):
    first, second = shop(10, list_price=15), shop(10, list_price=15)
    corrected = product(price={"css": ".list", "type": "money"})
    extract(crawler, first, **corrected)
    assert prices(crawler) == ["15", "10"]
    extract(crawler, second, **corrected)
    assert prices(crawler) == ["15"]


@pytest.mark.slow
def test_when_seen_gives_an_event_in_every_crawl(crawler, shop):
    keys = product({"when": "seen"})
    shop(10, **keys)
    extract(crawler, shop(10, **keys), **keys)
    assert prices(crawler) == ["10", "10"]


@pytest.mark.slow
def test_events_outlive_eviction_and_reset_unless_named(crawler, shop):
    shop(10), shop(12)
    evict(crawler, keep=1)
    assert prices(crawler) == ["10", "12"]
    with open_home(crawler.home) as home:
        reset(home)
    export = {"table": "events", "rows": "all", "to": "events.csv"}
    shop(12, **product(), exports=[export])
    assert prices(crawler) == ["10", "12"]
    assert len(list(csv.DictReader((crawler.folder / "events.csv").open()))) == 2
    with open_home(crawler.home) as home:
        reset(home, ["events"])
    assert prices(crawler) == []


@pytest.mark.slow
def test_a_stated_time_is_one_event_wherever_it_moves_and_has_its_tags(crawler, serve):
    entries = [("Gale", "2025-03-01T06:00:00+01:00"), ("Calm", "")]
    row = "<li><b>{}</b><time>{}</time><i>Alex Doe</i><u>sea</u><u>it's wet</u></li>"
    site = serve({"/": lambda _: "".join(row.format(*entry) for entry in entries)})
    fields = {
        "name": "b",
        "time": {"css": "time", "type": "datetime"},
        "by": {"css": "i", "type": "entity", "entity": "person"},
        "tags": {"css": "u", "many": True},
    }
    event = {"time": "time", "fields": ["name"], "tags": ["o'log"], "tag_fields": ["tags"]}
    items = {"entry": {"each": "li", "fields": fields, "event": event}}
    crawler.run(site.url("/"), items=items)
    entries.insert(0, ("Gale", "2025-04-01T00:00:00Z"))
    crawler.run(site.url("/"), items=items)
    found = crawler.sql("SELECT name, fields, stated, time, tags FROM events ORDER BY time")
    assert [(name, json.loads(fields), stated) for name, fields, stated, *_ in found] == [
        ("entry", {"name": "Gale"}, True),
        ("entry", {"name": "Gale"}, True),
        ("entry", {"name": "Calm"}, False),
    ]
    assert found[0][3:] == (
        datetime(2025, 3, 1, 5, tzinfo=UTC),
        ["it's wet", "o'log", "person:Alex Doe", "sea"],
    )


@pytest.mark.slow
def test_an_edited_page_with_a_stated_time_stays_one_event(crawler, shop):
    keys = product({"time": "on"}, on={"css": "time", "type": "date", "default": "2025-01-02"})
    shop(10, **keys)
    before = crawler.sql("SELECT event, time FROM events")
    shop(11, **keys)
    assert crawler.sql("SELECT event, time FROM events") == before
    assert prices(crawler) == ["11"]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"time": "name"}, "event.time: name must be one value of type date or datetime"),
        ({"fields": ["prise"]}, "event.fields: no field is named 'prise'; did you mean 'price'"),
        ({"tag_fields": ["colour"]}, "event.tag_fields: no field is named 'colour'"),
        ({"wen": "seen"}, "did you mean 'when'"),
    ],
)
def test_a_wrong_event_is_refused(crawler, event, message):
    with pytest.raises(InputError, match=message):
        load_job(crawler.job_file(**product(event)))


def test_declaring_an_event_leaves_the_records_as_they_are(crawler):
    jobs = [load_job(crawler.job_file(**product(event))) for event in (True, False, "price")]
    events = [job.items["product"].event for job in jobs]
    assert [event and event.name for event in events] == [None, None, "price"]
    assert events[0] and not events[1]
    assert item_specs(jobs[0]) == item_specs(jobs[1]) == item_specs(jobs[2])


def test_every_type_of_field_is_kept_as_json(crawler, serve):
    html = "<p>1234567890123456.78</p><time>2025-01-02T03:04:05Z</time><b>yes</b><i>7</i>"
    fields = {
        "big": {"css": "p", "type": "decimal"},
        "all": {"css": "i", "type": "decimal", "many": True},
        "at": {"css": "time", "type": "datetime"},
        "sure": {"css": "b", "type": "boolean"},
        "tag": {"css": "i", "type": "integer"},
        "r": {"css": "body", "fields": {"inner": "b"}},
        "absent": "u",
    }
    event = {"tag_fields": ["tag", "all", "absent"]}
    crawler.run(serve({"/": html}).url("/"), items={"thing": {"fields": fields, "event": event}})
    ((text, tags),) = crawler.sql("SELECT fields, tags FROM events")
    assert tags == ["7"]
    assert json.loads(text, parse_float=Decimal) == {
        "big": Decimal("1234567890123456.78"),
        "all": [7],
        "at": "2025-01-02T03:04:05+00:00",
        "sure": True,
        "tag": 7,
        "r": {"inner": "yes"},
        "absent": None,
    }
