"""Crawlee's ParselCrawler, with its queue in memory: RECORDS.jsonl PER_HOST SEED..."""

import asyncio
import json
import sys
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def main(records: str, per_host: str, *seeds: str) -> None:
    # Crawlee has no limit for each host, so it gets the same number of requests in all.
    slots = min(100, int(per_host) * len(seeds))
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=slots, desired_concurrency=slots, max_concurrency=slots
        ),
        respect_robots_txt_file=True,
        use_session_pool=False,
    )
    seen = set(seeds)

    @crawler.router.default_handler
    async def page(context: ParselCrawlingContext) -> None:
        here, selector = context.request.url, context.selector
        record = {
            "url": here,
            "title": selector.css("title::text").get(),
            "next": selector.css("link[rel=next]::attr(href)").get(),
        }
        file.write(json.dumps(record) + "\n")
        # As for Scrapy, a set of its own spares it a request object for each link.
        origin = here[: here.index("/", 8) + 1]
        hrefs = {href.partition("#")[0] for href in selector.xpath("//a/@href").getall()}
        urls = {urljoin(here, href) for href in hrefs}
        new = [url for url in urls if url.startswith(origin) and url not in seen]
        seen.update(new)
        if new:
            await context.add_requests(new)

    with open(records, "w") as file:
        await crawler.run(list(seeds))


asyncio.run(main(*sys.argv[1:]))
