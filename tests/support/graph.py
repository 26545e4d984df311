"""Pages that name entities, and the graph that comes of them."""

import json

AUTHOR = {"css": ".by", "type": "entity", "entity": "person", "many": True}
FIRM = {"css": ".firm", "type": "entity", "entity": "organisation"}
ITEMS = {
    "story": {
        "fields": {"author": AUTHOR, "firm": FIRM, "text": "p"},
        "relations": [{"subject": "author", "predicate": "worksFor", "object": "firm"}],
    }
}


def story(*authors, firm="", text="", data=None):
    names = "".join(f"<b class=by>{name}</b>" for name in authors)
    script = f'<script type="application/ld+json">{json.dumps(data)}</script>' if data else ""
    return f"<!doctype html><title>t</title>{script}{names}<i class=firm>{firm}</i><p>{text}</p>"


def thing(kind, name, *same_as, **more):
    return {"@type": kind, "name": name, "sameAs": list(same_as), **more}


def crawl_pages(crawler, serve, *pages, **keys):
    site = serve({f"/{at}": page for at, page in enumerate(pages)})
    urls = [site.url(f"/{at}") for at in range(len(pages))]
    crawl = crawler.run(*urls, **{"items": ITEMS, **keys})
    assert crawl.state == "done", crawl.error
    return crawl, urls


def groups(crawler):
    query = "SELECT entity, list(name) FROM entity_names WHERE kind != 'page' GROUP BY entity"
    return {entity: set(names) for entity, names in crawler.sql(query)}


def whole_graph(crawler):
    tables = ("entities", "mentions", "relations", "entity_identifiers")
    return {table: crawler.sql(f"FROM {table} ORDER BY ALL") for table in tables}
