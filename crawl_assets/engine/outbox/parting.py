"""Sending alerts as a command or a run ends, for a home that no daemon watches."""

import logging

from crawl_assets.errors import for_user
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version

SENDING_SECONDS = 20.0


def _warn(text: str) -> None:
    if text.startswith("Warning"):  # the command has told of the crawl itself
        logging.getLogger(__name__).warning(text.removeprefix("Warning: "))


def send_alerts(home: Home, crawl: str) -> None:
    """Whatever goes wrong here leaves them in the ledger, and the command's result as it was."""
    try:
        job = load_version(home.ledger, home.ledger.crawls.get(crawl).version)
        if home.settings.alert_url or job.alerts.to:
            from crawl_assets.engine.outbox.sender import AlertSender, JobsAlertSender

            kind = AlertSender if home.settings.alert_url else JobsAlertSender
            kind(home, _warn).drain(SENDING_SECONDS)
    except Exception as error:
        _warn(f"Warning: alerts were not sent: {for_user(error)}")
