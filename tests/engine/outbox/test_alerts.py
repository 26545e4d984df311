import email.policy
import json

import pytest
import trustme

from crawl_assets.app.cli import doctor_checks
from crawl_assets.engine.outbox.sender import AlertSender
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from tests.support.crawler import page, wait_until
from tests.support.ledger import force_crawl
from tests.support.server import LoopbackServer, Reply

ITEMS = {
    "product": {
        "match": ["/p/*"],
        "fields": {"name": "h1", "price": {"css": "b", "type": "money"}},
    }
}
FELL = "field = 'price' AND new::DOUBLE < old::DOUBLE"


def send(crawler):
    """As a process that does not stay. Gives what it said."""
    said = []
    with open_home(crawler.home) as home:
        AlertSender(home, said.append).drain(120)
    return said


def bodies(site):
    return [json.loads(hit.body) for hit in site.hits]


def through_apprise(site):
    return site.url("/in").replace("http://", "json://")


@pytest.mark.slow
def test_failed_crawls_and_checks_alert_once_each(crawler, serve, monkeypatch):
    site, hook = serve({"/down": Reply(status=500)}), serve(fallback="ok")
    old = crawler.run(site.url("/down"), name="before", fetch={"retries": 0})
    failed = crawler.run(site.url("/down"), name="down", fetch={"retries": 0})
    shop = serve({"/": page(*(f"/{n}" for n in range(12)))}, fallback=lambda hit: page(hit.path))
    crawler.run(shop.url())
    shop.fallback = Reply(status=403)
    checked = crawler.run(shop.url())
    with open_home(crawler.home) as home:
        force_crawl(home.ledger, old.crawl, finished_at=old.finished_at - 7200)
    monkeypatch.setenv(
        "CRAWL_ALERT_URL", hook.url()
    )  # only now, or each run would have sent its own

    assert (len(send(crawler)), send(crawler)) == (2, [])
    told = sorted((body["event"], body["crawl"]) for body in bodies(hook))
    assert told == [("check.failed", checked.crawl), ("crawl.failed", failed.crawl)]
    (text,) = (body["text"] for body in bodies(hook) if body["crawl"] == checked.crawl)
    assert text.splitlines() == [f"{checked.crawl} is unhealthy", *checked.summary["failed_checks"]]
    assert all(hit.headers["webhook-signature"] for hit in hook.hits)


@pytest.mark.slow
def test_a_price_that_fell_is_told_to_the_jobs_own_destination(crawler, serve):
    site, chat, hook = serve(), serve(fallback="ok"), serve(fallback="ok")
    with open_home(crawler.home) as home:
        home.vault.store("chat", through_apprise(chat))
    when = {"price fell": FELL, "renamed": "field = 'name'", "never": "new::INT > 1000"}
    alerts = {"to": [{"secret": "chat"}, hook.url()], "when": when}
    for kettle, whisk, name in ((10, 9, "Whisk"), (9, 10, "<!channel> @everyone")):
        site.routes["/"] = page("/p/kettle", "/p/whisk")
        site.routes["/p/kettle"] = f"<h1>Kettle</h1><b>€{kettle}.50</b>"
        site.routes["/p/whisk"] = f"<h1>{name.replace('<', '&lt;')}</h1><b>€{whisk}.50</b>"
        assert not chat.hits
        crawler.run(site.url(), items=ITEMS, alerts=alerts)
        send(crawler)
    assert send(crawler) == []

    read = {body["title"]: body["message"] for body in bodies(chat)}
    assert read.keys() == {"test: price fell (1)", "test: renamed (1)"}
    assert read["test: price fell (1)"] == f"price 10.5 → 9.5  {site.url('/p/kettle')}"
    assert "Whisk → <\u200b!channel> @\u200beveryone" in read["test: renamed (1)"]
    (renamed,) = (body for body in bodies(hook) if body["name"] == "renamed")
    assert [row["new"] for row in renamed["changes"]] == ["<!channel> @everyone"]


@pytest.mark.slow
def test_a_pages_change_is_told_in_words_and_a_damaged_table_is_told_too(crawler, serve):
    site, keys = serve(), {"alerts": {"when": {"edited": "field = 'sha256'"}}}
    for hour in (5, 6, 7):
        site.routes["/"] = f"<title>Hours</title><p>We close at {hour} today.</p>"
        crawl = crawler.run(site.url(), **keys)
    with open_home(crawler.home) as home:
        (file,) = home.ledger.files.live(crawl.crawl, ["changes"])
    (crawler.home / "lake" / file.path).write_bytes(b"cut")
    said = "\n".join(send(crawler))
    assert "We close at 5 today. → We close at 6 today." in said
    assert f"{crawl.crawl} could not be checked for edited" in said


def test_a_destination_that_fails_is_tried_again_alone(crawler, serve, monkeypatch):
    good, down, mended = serve(fallback="ok"), serve(fallback=Reply(status=503)), serve(fallback="")
    monkeypatch.setenv("CRAWL_ALERT_URL", f"{good.url()} {through_apprise(down)}")
    with open_home(crawler.home) as home:
        home.ledger.outbox.alert("one", "schedule.failed", "It did not start.", None, job="shop")
    assert "503" in send(crawler)[-1]
    (warning,) = (found for found in doctor_checks.examine() if found.check == "alerts")
    assert (warning.status, "CRAWL_ALERT_URL[1]" in warning.detail) == ("warning", True)

    monkeypatch.setenv("CRAWL_ALERT_URL", f"{good.url()} {through_apprise(mended)}")
    (told,) = wait_until(lambda: send(crawler) or bodies(mended))
    assert (told["title"], told["message"]) == ("shop schedule.failed", "It did not start.")
    assert len(good.hits) == 1


def test_one_process_sends_at_a_time(crawler):
    with open_home(crawler.home) as home:
        AlertSender(home, print).poll()
        home.ledger.outbox.alert("one", "schedule.failed", "It did not start.", None)
        assert send(crawler) == []
    assert send(crawler) == ["Alert: It did not start."]


@pytest.mark.parametrize(
    ("alerts", "cause"),
    [
        ({"when": {"a": "new < old"}}, "compares texts"),
        ({"when": {"a": "new <= '20'"}}, "compares texts"),
        ({"when": {"a": "prize = 1"}}, "prize"),
        ({"when": {"a": "true) OR (true"}}, "alerts.when.a"),
        ({"to": ["nothing://sesame"]}, "Apprise"),
    ],
)
def test_a_wrong_condition_or_destination_is_refused_with_the_job(crawler, alerts, cause):
    with pytest.raises(InputError, match=cause):
        load_job(crawler.job_file("http://127.0.0.1/", alerts=alerts))


def test_a_destination_whose_secret_is_not_set_refuses_the_crawl(crawler, serve):
    with pytest.raises(InputError, match="crawl secret set chat"):
        crawler.run(serve().url(), alerts={"to": [{"secret": "chat"}]})


@pytest.mark.slow
def test_the_sensor_sends_for_the_home_that_its_resource_names(crawler, serve, monkeypatch):
    import dagster as dg

    from crawl_assets import CrawlResource, dagster_definitions

    site, hook = serve(fallback=Reply(status=500)), serve(fallback="ok")
    failed = crawler.run(site.url(), fetch={"retries": 0})
    monkeypatch.setenv("CRAWL_ALERT_URL", hook.url())
    monkeypatch.setenv("CRAWL_HOME", str(crawler.folder / "another"))
    own = dg.Definitions(resources={"crawler": CrawlResource(home=str(crawler.home))})
    repository = dg.Definitions.merge(dagster_definitions(), own).get_repository_def()
    context = dg.build_sensor_context(repository_def=repository)
    tick = repository.get_sensor_def("crawl_alerts").evaluate_tick(context)
    assert failed.crawl in tick.skip_message
    assert [body["event"] for body in bodies(hook)] == ["crawl.failed"]


@pytest.mark.slow
def test_a_command_tells_its_jobs_destination_and_leaves_the_alert_for_a_daemon(
    crawler, serve, monkeypatch
):
    site, own, hook = serve(fallback=Reply(status=500)), serve(fallback=""), serve(fallback="")
    job = crawler.job_file(site.url(), fetch={"retries": 0}, alerts={"to": [own.url()]})
    crawler.cli("run", job, exits=1)
    assert [body["event"] for body in bodies(own)] == ["crawl.failed"]
    monkeypatch.setenv("CRAWL_ALERT_URL", hook.url())
    send(crawler)
    assert (len(own.hits), bodies(hook)) == (1, bodies(own))


class MailServer(LoopbackServer):
    """Enough of SMTP. `hits` are the messages."""

    def serve(self, connection, lines, number):
        connection.sendall(b"220 ready\r\n")
        for line in lines:
            if line.upper().startswith(b"DATA"):
                connection.sendall(b"354 go on\r\n")
                text = b"".join(iter(lines.readline, b".\r\n"))
                self.hits.append(email.message_from_bytes(text, policy=email.policy.default))
            connection.sendall(b"250 ok\r\n")


def test_a_mail_keeps_a_pages_text_as_text_and_needs_a_verified_server(crawler, monkeypatch):
    with MailServer() as plain, MailServer(tls=trustme.CA()) as unknown:
        people = "from=bot@a.example&to=ann@a.example"
        urls = f"mailto://127.0.0.1:{plain.port}?{people} "
        urls += f"mailtos://bot:sesame@127.0.0.1:{unknown.port}?mode=ssl&{people}"
        monkeypatch.setenv("CRAWL_ALERT_URL", urls)
        with open_home(crawler.home) as home:
            home.ledger.outbox.alert("one", "changes.matched", "shop: new\n<img src=x> é", None)
        said = send(crawler)
    (mail,) = plain.hits
    assert mail["Subject"] == "shop: new"
    assert (mail.get_content_type(), mail.get_content().strip()) == ("text/plain", "<img src=x> é")
    assert not unknown.hits
    assert "CRAWL_ALERT_URL[1] will be tried again" in said[-1]
    assert "sesame" not in said[-1]
