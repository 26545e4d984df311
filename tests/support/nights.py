"""A shop that changes from night to night, and what a job publishes of it."""

import csv
import re
import secrets

BOT_CHECK = """<title>Just a moment...</title><script src="/challenge-platform/v1"></script>
<h1>Checking your browser</h1><p>We need to verify that you are a human before you can go on.</p>"""
FOREIGN_WALL = "<title>Hetkinen</title><h1>Tarkistamme selaintasi</h1><p>Tunniste: {}</p>"
SIGN_IN = "<title>Tili</title><form><input name=u><input type=password name=p></form>"
NOT_FOUND = """<title>Page not found | Shop</title><nav><a href=/>Home</a></nav>
<main><h1>404: Page not found</h1><p>Sorry, that page does not exist.</p></main>"""
JOB = {
    "documents": True,
    "fetch": {"retries": 0},
    "items": {
        "product": {
            "match": ["/p/*"],
            "fields": {"name": "h1", "price": {"css": ".price", "type": "integer"}},
        }
    },
    "exports": [{"item": "product", "to": "out.csv"}, {"format": "markdown", "to": "corpus"}],
}


class Shop:
    def __init__(self, crawler, site, products):
        self.crawler, self.site, self.menu = crawler, site, "Home"
        self.prices = {number: 10 + number for number in range(products)}
        self.write()

    def framed(self, title, content):
        return (
            f"<!doctype html><title>{title}</title><nav><a href=/>{self.menu}</a></nav>"
            f"<main><h1>{title}</h1>{content}<input type=hidden value={secrets.token_hex()}></main>"
        )

    def product(self, number):
        about = f"<h2>Care</h2><p>Item {number} is washed by hand, and dried in the open air.</p>"
        return self.framed(f"Item {number}", f"<p class=price>{self.prices[number]}</p>{about}")

    def write(self, night=()):
        links = "".join(f"<li><a href=/p/{n}>Item {n}</a>" for n in self.prices)
        self.site.routes.clear()
        self.site.routes["/"] = self.framed("Shop", f"<p>All that we sell.</p><ul>{links}</ul>")
        self.site.routes |= {f"/p/{n}": self.product(n) for n in self.prices} | dict(night)

    def crawl(self, night=(), **keys):
        """`night` holds the paths that answer otherwise this once."""
        self.write(night)
        return self.crawler.run(self.site.url(), **JOB | keys)

    def published(self):
        """Each product's price, as each place has it."""

        def in_texts(texts):
            found = (re.search(r"# Item (\d+)\s+(\d+)", text) for text in texts)
            return sorted((int(one[1]), int(one[2])) for one in found if one)

        with (self.crawler.folder / "out.csv").open(encoding="utf-8-sig") as file:
            exported = [(int(row["name"][5:]), int(row["price"])) for row in csv.DictReader(file)]
        ((records, documents),) = self.crawler.sql("""SELECT
            (SELECT list((name[6:]::INT, price)) FROM test.product_current),
            (SELECT list(markdown) FROM documents_current)""")
        files = [file.read_text() for file in (self.crawler.folder / "corpus").rglob("*.md")]
        return {
            "records": sorted(records),
            "csv": sorted(exported),
            "documents": (len(documents), in_texts(documents)),
            "markdown": (len(files), in_texts(files)),
        }

    def expected(self, prices):
        rows = sorted(prices.items())
        texts = (len(rows) + 1, rows)
        return {"records": rows, "csv": rows, "documents": texts, "markdown": texts}
