"""Scrapy's CrawlSpider as its tutorial has it, on one site, obeying robots.txt: URL MAX_PAGES"""

import sys
from typing import ClassVar
from urllib.parse import urlsplit

from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

url, max_pages = sys.argv[1:]


class Site(CrawlSpider):
    name = "site"
    start_urls: ClassVar = [url]
    allowed_domains: ClassVar = [urlsplit(url).hostname]
    rules = (Rule(LinkExtractor()),)


settings = {"ROBOTSTXT_OBEY": True, "TELNETCONSOLE_ENABLED": False, "LOG_LEVEL": "ERROR"}
process = CrawlerProcess(settings | {"CLOSESPIDER_PAGECOUNT": max_pages, "CONCURRENT_REQUESTS": 2})
process.crawl(Site)
process.start()
