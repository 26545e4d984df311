import random

from crawl_assets.export.search.place import open_index
from crawl_assets.export.search.query import search
from crawl_assets.web.urls import target_of


def filler(seed, words=80):
    chance = random.Random(seed)
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(words))


def article(title, text, *hrefs, head=""):
    links = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return (
        f"<!doctype html><title>{title}</title>{head}<nav>{links}</nav>"
        f"<main><h1>{title}</h1><p>{text}</p></main>"
    )


def results(crawler, query, **options):
    with open_index(crawler.home) as index:
        return search(index, query, **options)


def found(crawler, query, **options):
    return [target_of(result.url) for result in results(crawler, query, **options)]
