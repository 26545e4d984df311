"""Where alerts go: a signed webhook, or any service that Apprise knows."""

import json
import re
from typing import Any

from crawl_assets.engine.outbox import webhooks
from crawl_assets.engine.outbox.webhooks import Failure
from crawl_assets.errors import refusing
from crawl_assets.jobs.alerts import checked_destination, is_webhook
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.values import SecretRef, Sensitive
from crawl_assets.settings import Settings
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.outbox import Message
from crawl_assets.web.http import AddressGuard
from crawl_assets.web.urls import host_of

JOB_KEY = "alerts.to"
# What chat services would read as a mention or a disguised link, though a page wrote it.
_MARKUP = re.compile(r"<(?=[!@#]|\w+:)|(?<![\w/])@(?=\w)|\](?=\()")


def _checked(url: str, place: str) -> str:
    with refusing(f"{place} ", "."):
        return checked_destination(url)


def _of_environment(settings: Settings) -> dict[str, Sensitive]:
    return {f"CRAWL_ALERT_URL[{n}]": url for n, url in enumerate(settings.alert_url.split())}


def _of_job(job: Job) -> dict[str, Sensitive]:
    return {f"{JOB_KEY}[{n}]": url for n, url in enumerate(job.alerts.to)}


def check_environment(settings: Settings) -> None:
    for place, url in _of_environment(settings).items():
        _checked(str(url), place)


def _revealed(home: Home, url: Sensitive, job: str, place: str) -> str:
    text = home.vault.reveal(url.secret, job) if isinstance(url, SecretRef) else url
    return _checked(text, place)


def check_job(home: Home, job: Job) -> None:
    """A secret that is missing or wrong would otherwise be found when something has to be told."""
    for place, url in _of_job(job).items():
        if isinstance(url, SecretRef):
            _revealed(home, url, job.name, place)


def _job_of(home: Home, alert: Message) -> Job | None:
    ledger = home.ledger
    version = ledger.jobs.applied().get(alert.facts.get("job", ""))
    if alert.crawl:
        version = ledger.crawls.get(alert.crawl).version
    return load_version(ledger, version) if version else None


def destinations(home: Home, alert: Message) -> dict[str, Sensitive]:
    """By their places and not their URLs, so that one which is put right gets what is waiting."""
    job = _job_of(home, alert)
    return _of_environment(home.settings) | (_of_job(job) if job else {})


def _notify(url: str, facts: dict[str, Any]) -> Failure | None:
    import apprise

    title, _, rest = facts["text"].partition("\n")
    if not rest:
        title, rest = " ".join(filter(None, (facts.get("job"), facts["event"]))), title
    is_news = facts["event"] == "changes.matched"
    kind = apprise.NotifyType.INFO if is_news else apprise.NotifyType.FAILURE
    with apprise.Apprise(url).notify(rest, title, kind, apprise.NotifyFormat.TEXT) as result:
        if result:
            return None
        return Failure(next((entry.message for entry in result.logs()), "it was not accepted"))


def send_alert(home: Home, alert: Message, place: str) -> Failure | None:
    if (given := destinations(home, alert).get(place)) is None:
        return Failure(f"{place} is no longer set")
    job = _job_of(home, alert)
    url = _revealed(home, given, job.name if job else "", place)
    facts = alert.facts | {"text": _MARKUP.sub("\\g<0>\u200b", alert.facts["text"])}
    if not is_webhook(url):
        return _notify(url, facts)
    guard, key = AddressGuard([host_of(url)]), webhooks.signing_key(home)
    name = alert.key.removesuffix(f" to {place}")
    return webhooks.post(url, guard, key, name, json.dumps(facts).encode())
