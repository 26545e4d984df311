"""Scrapy with the settings from its guide to broad crawls: RECORDS.jsonl PER_HOST SEED..."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import Response

records, per_host, *seeds = sys.argv[1:]
DELAY = float(os.environ.get("DELAY_SECONDS", 0))
if WITH_DOCUMENTS := bool(os.environ.get("WITH_DOCUMENTS")):
    import trafilatura


class Manual(scrapy.Spider):
    name = "manual"

    async def start(self) -> Any:
        # A set of its own is much cheaper than making a Request for Scrapy's filter to drop.
        self.seen = set(seeds)
        for seed in seeds:
            yield scrapy.Request(seed, dont_filter=True)

    def parse(self, response: Response) -> Iterator[Any]:
        record = {
            "url": response.url,
            "title": response.css("title::text").get(),
            "next": response.css("link[rel=next]::attr(href)").get(),
        }
        if WITH_DOCUMENTS:
            record["markdown"] = trafilatura.extract(response.text, output_format="markdown")
        yield record
        origin = response.url[: response.url.index("/", 8) + 1]
        hrefs = {href.partition("#")[0] for href in response.xpath("//a/@href").getall()}
        for url in map(response.urljoin, hrefs):
            if url.startswith(origin) and url not in self.seen:
                self.seen.add(url)
                yield scrapy.Request(url, dont_filter=True)


process = CrawlerProcess(
    {
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "CONCURRENT_REQUESTS": max(100, 4 * len(seeds)) if DELAY else 100,
        "CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host),
        "REACTOR_THREADPOOL_MAXSIZE": 20,
        "LOG_LEVEL": "INFO",
        "COOKIES_ENABLED": False,
        "RETRY_ENABLED": False,
        "REDIRECT_ENABLED": False,
        "DOWNLOAD_TIMEOUT": 15,
        "DOWNLOAD_DELAY": DELAY,
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "FEEDS": {records: {"format": "jsonlines"}},
    }
)
process.crawl(Manual)
process.start()
