"""Crawlee's PlaywrightCrawler, with its queue in memory: RECORDS.jsonl CHROMIUM SEED..."""

import asyncio
import json
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
]


async def main(records: str, chromium: str, *seeds: str) -> None:
    slots = len(seeds)
    crawler = PlaywrightCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=slots, desired_concurrency=slots, max_concurrency=slots
        ),
        browser_launch_options={
            "executable_path": chromium,
            "args": FLAGS,
            "chromium_sandbox": False,
        },
        fingerprint_generator=None,
        respect_robots_txt_file=True,
        use_session_pool=False,
    )

    @crawler.router.default_handler
    async def page(context: PlaywrightCrawlingContext) -> None:
        title = await context.page.locator("h1").inner_text()
        file.write(json.dumps({"url": context.request.url, "title": title}) + "\n")
        await context.enqueue_links()

    with open(records, "w") as file:
        await crawler.run(list(seeds))


asyncio.run(main(*sys.argv[1:]))
