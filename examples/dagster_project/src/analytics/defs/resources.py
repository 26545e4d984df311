import dagster as dg

import crawl_assets


@dg.definitions
def resources() -> dg.Definitions:
    crawler = crawl_assets.CrawlResource(home=dg.EnvVar("CRAWL_HOME"))
    return dg.Definitions(resources={"crawler": crawler})
