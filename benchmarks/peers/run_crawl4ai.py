"""Crawl4AI's HTTP mode, with its Markdown of each page: RECORDS.jsonl PER_HOST SEED..."""

import asyncio
import json
import os
import sys

# Or importing it would download a price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["CRAWL4_AI_BASE_DIRECTORY"] = os.getcwd()

from crawl4ai import AsyncWebCrawler, CacheMode, CrawlerRunConfig
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy

records, per_host, *seeds = sys.argv[1:]
CONFIG = CrawlerRunConfig(cache_mode=CacheMode.BYPASS, verbose=False)


async def crawl_site(crawler: AsyncWebCrawler, seed: str, lines: list[str]) -> None:
    origin, seen = seed[: seed.index("/", 8) + 1], {seed}
    turns = asyncio.Semaphore(int(per_host))

    async def visit(url: str) -> None:
        async with turns:
            page = await crawler.arun(url, CONFIG)
        if page.success:
            record = {"url": url, "title": page.metadata["title"], "markdown": str(page.markdown)}
            lines.append(json.dumps(record) + "\n")
            links = {link["href"].partition("#")[0] for link in page.links["internal"]}
            for link in links - seen:
                seen.add(link)
                if link.startswith(origin):
                    visits.create_task(visit(link))

    async with asyncio.TaskGroup() as visits:
        visits.create_task(visit(seed))


async def main() -> None:
    lines: list[str] = []
    async with AsyncWebCrawler(crawler_strategy=AsyncHTTPCrawlerStrategy()) as crawler:
        await asyncio.gather(*(crawl_site(crawler, seed, lines) for seed in seeds))
    with open(records, "w") as file:
        file.writelines(lines)


asyncio.run(main())
