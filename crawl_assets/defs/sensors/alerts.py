"""The sensor that sends alerts under any daemon."""

import dagster as dg

from crawl_assets.defs.resource import home_of

# A tick has a minute.
SENDING_SECONDS = 40.0


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def crawl_alerts(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Tells of failed crawls, failed checks and the changes that a job's `alerts` ask for."""
    from crawl_assets.engine.outbox.destinations import check_environment
    from crawl_assets.engine.outbox.sender import AlertSender

    said: list[str] = []
    with home_of(context) as home:
        check_environment(home.settings)
        AlertSender(home, said.append).drain(SENDING_SECONDS)
    return dg.SkipReason("\n".join(said[:20]) or "There is nothing to send.")
