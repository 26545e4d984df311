"""What `dagster dev` loads in a checkout: the library's assets, wired to this deployment."""

import dagster as dg

from crawl_assets.defs.job_assets.definitions import home_job_definitions
from crawl_assets.defs.project import shared_definitions
from resources import crawler
from sensors import automation


@dg.definitions
def defs() -> dg.Definitions:
    jobs = home_job_definitions(crawler)
    own = dg.Definitions(resources={"crawler": crawler}, executor=dg.in_process_executor)
    return dg.Definitions.merge(shared_definitions(), jobs, automation(jobs.jobs or ()), own)
