import json

from crawl_assets.engine.scheduled import applied_job
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.store.home import open_home

A, B = "https://a.example/", "https://b.example/x"


def targets(crawler):
    with open_home(crawler.home) as home:
        return home.ledger.targets.all()


def test_targets_are_added_imported_disabled_and_removed(crawler):
    (crawler.folder / "urls.csv").write_text(f"\ufeffname;url\r\na;{A}\r\nb;{B}\r\nc;no url\r\n")
    crawler.cli("target", "add", "A.example")
    crawler.cli("target", "disable", A)
    imported = crawler.cli("target", "import", "urls.csv")
    assert "urls.csv:4" in imported.stderr
    assert json.loads(crawler.cli("target", "list", "-f", "json").stdout) == [
        {"url": A, "job": "targets", "enabled": False},
        {"url": B, "job": "targets", "enabled": True},
    ]
    crawler.cli("target", "enable", A)
    crawler.cli("target", "remove", B)
    assert "not a target" in crawler.cli("target", "remove", A, B, exits=2).stderr
    assert targets(crawler) == [("targets", A, True)]


def test_targets_job_must_have_been_applied_which_runs_nothing(crawler):
    assert "crawl apply" in crawler.cli("target", "add", A, "--job", "test", exits=2).stderr
    path = crawler.job_file(A, schedule={"cron": "0 4 * * *"})
    assert "04:00 UTC" in crawler.cli("apply", path).stdout
    crawler.cli("target", "add", A, "--job", "test")
    assert targets(crawler) == [("test", A, True)]
    assert crawler.sql("FROM crawls") == []


def test_only_a_typed_target_is_trusted(crawler):
    (crawler.folder / "urls.txt").write_text("http://127.0.0.2/\nhttp://127.0.0.3/\n")
    crawler.cli("target", "import", "urls.txt")
    crawler.cli("target", "add", "http://127.0.0.3/")
    with open_home(crawler.home) as home:
        guard = JobSettings(applied_job(home.ledger, "targets"), home.vault).guard
    assert not guard.allows("127.0.0.2", "127.0.0.2")
    assert guard.allows("127.0.0.3", "127.0.0.3")
