"""What `crawl up` loads."""

import dagster as dg

from crawl_assets.defs.job_assets.definitions import home_job_definitions
from crawl_assets.defs.project import with_jobs
from crawl_assets.defs.resource import RESOURCE_KEY, CrawlResource


@dg.definitions
def defs() -> dg.Definitions:
    crawler = CrawlResource()
    own = dg.Definitions(resources={RESOURCE_KEY: crawler}, executor=dg.in_process_executor)
    return dg.Definitions.merge(with_jobs(home_job_definitions(crawler)), own)
