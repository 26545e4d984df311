import random

import duckdb
import pyarrow as pa

from crawl_assets.frontier.rules import verdict
from crawl_assets.frontier.shares import fair_shares
from crawl_assets.jobs.model import Job
from crawl_assets.web.globs import Globs
from crawl_assets.web.urls import UrlRules


def verdicts(job, urls):
    links = [UrlRules().link(url) for url in urls]
    offers = pa.table({"url": [x.url for x in links], "host": [x.host for x in links]})
    with duckdb.connect() as db:
        db.register("offers", offers)
        rows = db.execute(f"""
            SELECT {verdict(job, 10, [], "(SELECT 'a.example' AS host)")} FROM (
                SELECT *, 'page' AS kind, 1 AS depth, '' AS via, 0 AS hops, false AS seed,
                    false AS paged, NULL::VARCHAR AS refusal FROM offers)""").fetchall()
    return [(link, reason) for link, (reason,) in zip(links, rows, strict=True)]


def test_the_default_scope_is_the_seeds_host_with_or_without_www():
    hosts = ["a.example", "www.a.example:8080", "shop.a.example", "wwwa.example"]
    found = verdicts(Job(name="j"), [f"https://{host}/" for host in hosts])
    assert [reason for _, reason in found] == [None, None, "scope", "scope"]


def test_scope_in_sql_agrees_with_its_plain_meaning():
    chance = random.Random(7)
    pieces = ["a", "b", "_", "%25", "'", "/", "?", ".", "é"]
    hosts = ["a.example", "x.a.example", "xa.example", "a.example.evil.example", "b.example"]

    def text(extra=()):
        return "/" + "".join(chance.choices([*pieces, *extra], k=chance.randint(0, 3)))

    admitted = 0
    for _ in range(60):
        domains = chance.sample(hosts, 2) + [f"d{n}.example" for n in range(chance.choice([0, 20]))]
        scope = {
            "domains": domains,
            "include": [text("**") + "*" for _ in range(chance.randint(0, 3))],
            "exclude": [text("**") for _ in range(chance.randint(0, 2))],
        }
        job = Job.model_validate({"name": "j", "scope": scope})
        urls = [f"http://{chance.choice(hosts)}{text()}" for _ in range(40)]
        for link, reason in verdicts(job, urls):
            inside = (
                any(link.host == d or link.host.endswith(f".{d}") for d in domains)
                and (not scope["include"] or Globs(job.scope.include).matches(link.url))
                and not Globs(job.scope.exclude).matches(link.url)
            )
            assert reason == (None if inside else "scope"), (scope, link)
            admitted += inside
    assert admitted > 100


def test_fair_shares_spend_the_total_and_favour_nobody():
    chance = random.Random(3)
    for _ in range(500):
        wants = [chance.randint(0, 20) for _ in range(chance.randint(0, 8))]
        total = chance.randint(0, 80)
        shares = fair_shares(wants, total)
        assert sum(shares) == min(total, sum(wants))
        for want, share in zip(wants, shares, strict=True):
            assert share == want or max(shares) - 1 <= share < want
