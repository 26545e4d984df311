"""A job's own schedule."""

from typing import Annotated

from pydantic import AfterValidator, Field

from crawl_assets.cron import check_cron, check_timezone
from crawl_assets.jobs.values import Section


class Schedule(Section):
    """`cron` may also be `@hourly`, `@daily`, `@weekly` or `@monthly`. Dagster cannot show days
    such as `5L`, so such a schedule ticks daily and skips the other days.
    """

    cron: Annotated[str, AfterValidator(check_cron)] = Field(
        description="Minute, hour, day, month and weekday, as in cron: `0 4 * * *`."
    )
    timezone: Annotated[str, AfterValidator(check_timezone)] = Field(
        "UTC", description="The time zone that `cron` is read in, such as Europe/Paris."
    )
