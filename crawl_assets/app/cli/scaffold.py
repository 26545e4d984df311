"""`crawl init`: a commented job, fitted to a site or of a ready-made kind."""

import json
from pathlib import Path
from string import Template
from typing import Annotated
from urllib.parse import urlsplit

import typer

from crawl_assets.app.cli.parser.options import open_home, to_option
from crawl_assets.app.cli.terminal import say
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
  max_pages: $max_pages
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
follow:  # only these links are followed
  - pagination: true  # the listing's next page

items:
  entry:  # in the table $name.entry
    # Gives title, link, description, date, author, price, currency, availability, image and other.
    each: auto  # or a selector, with one match for each record
    # fields:  # in place of those. Each is found by its name, or by a selector within the record
    #   title: {}
    #   colour: {css: .swatch}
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
  - {item: $item, format: csv, to: "out/$name-{date}.csv"$columns}
"""
_ITEMS = {"basic": "page", "listing": "entry", "news": "article", "product": "product"}


def init(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="URL|KIND",
            help="A site to look at. Or, with no request: basic, listing, news or product.",
        ),
    ] = "basic",
    url: Annotated[str | None, typer.Argument(help="After a kind: where the crawl starts.")] = None,
    to: Annotated[Path | None, to_option("The file to write. Default: NAME.yaml.")] = None,
) -> None:
    """Write a job that suits a site, from a look at a few of its pages.

    It reads up to 10 pages, prints sample rows and an `Unsure:` line for each doubt, and never
    overwrites a file. A site with no products, articles or lists gets a job that keeps Markdown.
    The job is named after the file in --to if that name is free, and otherwise after the site.

    Example: crawl init https://shop.example.com/ --to shop.yaml
    Example: crawl init product https://shop.example.com/
    """
    if kind in _BODIES:
        path = _of_kind(kind, url, to)
    elif url is None and ("." in kind or ":" in kind):
        path, url = _for_site(kind, to), kind
    else:
        raise InputError(
            f"{kind!r} is not a kind of job. Write `crawl init URL`, or `crawl init KIND [URL]` "
            f"where KIND is one of {', '.join(_BODIES)}."
        )
    typer.echo(path)
    say(f"Next: {'' if url else 'set its `start`, then '}crawl run {path}")


def _of_kind(kind: str, url: str | None, to: Path | None) -> Path:
    from crawl_assets.jobs.items import TEMPLATES
    from crawl_assets.jobs.load import job_for_urls

    name, start, item = kind, "https://example.com/", _ITEMS[kind]
    if url is not None:
        site = job_for_urls([url])
        name, start = f"{site.name[:40].rstrip('_')}_{kind}", site.start_urls[0]
    columns = [*TEMPLATES[item], "url"] if item in TEMPLATES else []
    text = Template(_HEAD + _BODIES[kind] + _TAIL).substitute(
        name=name,
        url=json.dumps(start) + ("" if url else "  # put your own site here"),
        max_pages="1000  # for a first look. Raise it once the records are right",
        sitemaps=json.dumps(kind in ("news", "product")),
        item=item,
        columns=f",\n     columns: [{', '.join(columns)}]" if columns else "",
    )
    return _written(to or Path(f"{name}.yaml"), text)


def _for_site(url: str, to: Path | None) -> Path:
    from crawl_assets.app.cli.init_site import job_body, show, survey_site
    from crawl_assets.jobs.load import job_for_urls, load_job

    site = job_for_urls([url])
    port = urlsplit(site.start_urls[0]).port  # two sites of one host must not share a dataset
    name = site.name[:40].rstrip("_") + (f"_{port}" if port else "")
    path = to or Path(f"{name}.yaml")
    if path.exists():  # before any request
        raise _exists(path)
    found = survey_site(site)
    name = (to and _name_like(to)) or name
    head = Template(_HEAD).substitute(
        name=name,
        url=json.dumps(found.start),
        max_pages="10000  # a limit, should the site prove endless",
        sitemaps=json.dumps(found.is_whole_site),
    )
    show(found, load_job(_written(path, head + job_body(found, name))))
    return path


def _name_like(file: Path) -> str | None:
    """None if no job may be called so, or if one is: the two would share a dataset."""
    from crawl_assets.jobs.names import check_name

    try:
        name = check_name(file.stem.lower().replace("-", "_"))
    except ValueError:
        return None
    with open_home() as home:
        taken = {job.lower().replace("-", "_") for job in home.ledger.jobs.latest()}
    return None if name in taken else name


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists already. Name another file with --to.")


def _written(path: Path, text: str) -> Path:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _exists(path) from None
    except OSError as error:
        raise InputError(f"{path}: cannot write the job: {error.strerror}") from None
    return path
