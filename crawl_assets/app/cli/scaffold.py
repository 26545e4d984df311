"""`crawl init`: a commented job to start from."""

import json
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from crawl_assets.app.cli.parser.options import to_option
from crawl_assets.errors import InputError

_HEAD = """\
# Check this job with `crawl validate`, and run it with `crawl run`.
name: $name  # also the SQL schema of its tables
start:
  - $url

# The crawl stays on the seeds' hosts. To narrow it further:
# scope:
#   include: ["/section/*"]
#   exclude: ["*?sort=*"]

frontier:
  max_pages: 100  # small, for a first look. Raise it once the records are right
  sitemaps: $sitemaps  # true: also take URLs from the site's sitemaps and feeds

fetch:
  delay: 1s  # between requests to one host. A longer Crawl-delay in robots.txt wins
  # user_agent: "mybot/1.0 (+https://example.com/bot)"  # tell site owners who you are

"""
_BODIES = {
    "basic": """\
items:
  page:  # one record for each page, in the table $name.page
    # match: ["/docs/*"]  # only these pages
    fields:
      title: {css: title}
      heading: {css: h1}
      description: {}  # no selector: from the page's meta tags or structured data
      sections: {css: h2, many: true}
""",
    "listing": """\
# Only the links that these rules pick are followed. Fit the selectors to the site.
follow:
  - css: "a[rel~=next], link[rel~=next], a.next, .next a"
    pagination: true  # further pages of the listing cost no depth

items:
  entry:  # in the table $name.entry
    each: "article, .product, .card, .teaser, .result, .item"  # one record for each match
    key: [link]  # what makes it the same record in another crawl
    fields:  # looked for inside each match
      title: {css: "h1, h2, h3, h4, .title", xpath: ".//a"}  # the first way that finds it
      link: {css: a, attr: href, type: url, required: true}
      price: {css: .price, type: money}  # gives price and price_currency
""",
    "news": """\
items:
  article:  # in the table $name.article. Pages that are not articles give no record
    # Gives title, author, published, published_on, text, language, section and image.
    template: article
    # match: ["/news/*"]  # only these pages
    # fields:  # add to the template's fields, or override them
    #   tags: {css: .tag, many: true}
    #   title: {required: true, min_fill: 0.9}
""",
    "product": """\
items:
  product:  # in the table $name.product. Pages that are not products give no record
    # Gives name, price, currency, sku, brand, availability and image.
    template: product
    # match: ["/products/*"]  # only these pages
    # key: [sku]  # what makes it the same record in another crawl. Default: its URL
    # fields:  # add to the template's fields, or override them
    #   rating: {semantic: Product.aggregateRating.ratingValue, type: decimal}
    #   price: {css: .sale-price}  # the selector first, then the template
""",
}
_TAIL = """
exports:
  - {item: $item, format: csv, to: "out/$name-{date}.csv"}
"""
_ITEMS = {"basic": "page", "listing": "entry", "news": "article", "product": "product"}


def init(
    kind: Annotated[str, typer.Argument(help="basic, listing, news or product.")] = "basic",
    url: Annotated[str | None, typer.Argument(help="Where the crawl starts.")] = None,
    to: Annotated[Path | None, to_option("The file to write. Default: NAME.yaml.")] = None,
) -> None:
    """Write a commented job to start from.

    Example: crawl init product https://shop.example.com/ --to shop.yaml
    """
    if kind not in _BODIES:
        raise InputError(
            f"{kind!r} is not a kind of job. Write `crawl init KIND [URL]`, "
            f"where KIND is one of {', '.join(_BODIES)}."
        )
    name, start = kind, "https://example.com/"
    if url is not None:
        from crawl_assets.jobs.load import job_for_urls

        site = job_for_urls([url])
        name, start = f"{site.name[:40].rstrip('_')}_{kind}", site.start_urls[0]
    text = Template(_HEAD + _BODIES[kind] + _TAIL).substitute(
        name=name,
        url=json.dumps(start) + ("" if url else "  # put your own site here"),
        sitemaps=json.dumps(kind in ("news", "product")),
        item=_ITEMS[kind],
    )
    path = to or Path(f"{name}.yaml")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists already. Name another file with --to.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot write the job: {error.strerror}") from None
    typer.echo(path)
    typer.echo(f"Next: {'' if url else 'set its `start`, then '}crawl run {path}", err=True)
