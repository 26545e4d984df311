import pytest
from typer.testing import CliRunner

from crawl_assets.app.api.workers.withdraw import withdraw
from crawl_assets.app.cli.main import app
from crawl_assets.engine.backfill import choose_cells, run_backfill
from crawl_assets.errors import InputError
from crawl_assets.store.journal.events import Journal
from tests.support.crawler import page, wait_until
from tests.support.server import Reply
from tests.support.volunteering import result

KEYS = {
    "items": {"heading": {"fields": {"title": {"css": "h1"}}}},
    "exports": [{"item": "heading", "format": "csv", "to": "out.csv"}],
}
TITLES = "SELECT title FROM test.heading ORDER BY title"


def crawl_command(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.slow
def test_a_worker_s_results_leave_every_table_and_can_be_fetched_again(project, serve):
    crawler, home, liar = project.crawler, project.home, project.hand("liar")
    site = serve({"/": page(title="true"), "/b": page(title="b")})
    running = project.start_crawl(site.url(), **KEYS)
    liar.deliver([result(liar.next_claim(), b"", 404)])
    liar.deliver([result(liar.next_claim(), page("/b", title="forged").encode())])
    crawl_command("receiver", "open", "found")
    source = liar.submit("found", [{"url": "https://example.org/"}]).source
    assert crawl_command("receiver", "sources", "found") == f"{home.path}/lake/{source}\n"
    wait_until(lambda: crawler.sql("FROM pages WHERE worker = 'liar'"))
    with pytest.raises(InputError, match="crawl pause"):
        withdraw(home, "liar", "admin", "forgery")
    project.start_worker("ann")
    name = running.result(300).crawl
    assert crawler.sql(TITLES) == [("b",), ("forged",)]

    said = crawl_command("volunteers", "withdraw", "liar", "--reason", "forgery")
    assert "1 result(s) and 1 source(s)" in said and f"crawl backfill {name} --failed" in said
    assert crawler.sql(TITLES) == [("b",)] and crawler.sql("FROM links") == []
    assert "forged" not in (crawler.folder / "out.csv").read_text()
    assert crawler.outcomes() == {"/": "failed:withdrawn", "/b": "fetched"}
    assert crawl_command("receiver", "sources", "found") == ""
    assert home.ledger.robots.fresh([site.origin]) == {}
    assert home.ledger.audit.entries(subject="liar")[0].reason == "forgery"
    assert '"withdrawn": 1' in crawl_command("volunteers", "list", "--format", "json")
    assert withdraw(home, "liar", "admin", "again").crawls == []

    chosen = choose_cells(home, name, (), (), "failed")
    run_backfill(home, chosen, Journal("test", "backfill", home.lake.free_bytes))
    assert crawler.sql(TITLES) == [("b",), ("true",)]


@pytest.mark.slow
def test_a_later_304_falls_with_its_original_even_after_a_kill(project, serve, monkeypatch):
    def tagged(hit):
        status = 304 if "if-none-match" in hit.headers else 200
        return Reply(page(title="one"), status, {"ETag": '"1"'})

    site, other = serve({"/": tagged}), serve({"/": page(title="two")}, "127.0.0.2")
    first = project.start_worker("first")
    project.crawl(site.url(), **KEYS)
    first.end()
    project.start_worker("second")
    project.crawl(site.url(), other.url(), **KEYS)
    assert project.crawler.sql(TITLES) == [("one",), ("one",), ("two",)]
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr("crawl_assets.app.api.workers.withdraw.run_backfill", lambda *_: 1 / 0)
        withdraw(project.home, "first", "admin", "doubt")
    done = withdraw(project.home, "first", "admin", "doubt")
    assert len(done.crawls) == 2 and list(done.failed) == done.crawls[1:]
    assert project.crawler.sql(TITLES) == [("two",)]


def test_an_unknown_worker_is_an_error(project):
    with pytest.raises(InputError, match="No worker named 'nobody'"):
        withdraw(project.home, "nobody", "admin", "why")
