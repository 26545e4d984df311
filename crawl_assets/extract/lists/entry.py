"""One record of a list that was found with no selector, and the names that its values go by."""

import json
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from selectolax.lexbor import LexborNode

from crawl_assets.extract.items.json_data import NO_DATA
from crawl_assets.extract.lists.tables import name_for
from crawl_assets.extract.text import Exact

# What any record may have, with the other names by which a job or a site may call it.
ROLES = {
    "title": "name headline product_name display_name product_title job_title heading",
    "link": "url href permalink canonical_url product_url",
    "description": "summary excerpt text teaser snippet",
    "date": "published published_on date_published published_at posted posted_at created_at "
    "date_posted start_date",
    "author": "by byline",
    "price": "sale_price current_price offers_price",
    "currency": "price_currency currency_code offers_price_currency price_currency_code",
    "availability": "in_stock available stock offers_availability",
    "image": "image_url thumbnail thumbnail_url picture featured_image",
    "sku": "upc ean gtin isbn",
    "brand": "vendor manufacturer",
    "section": "category",
}
ROLE_OF = {name: role for role, names in ROLES.items() for name in (role, *names.split())}
OTHER = "other"


@dataclass(slots=True)
class Entry:
    node: LexborNode | None = None
    data: Any = NO_DATA
    roles: dict[str, Any] = field(default_factory=dict)
    # Under the site's own names: a column's heading, a label, a class or a JSON member.
    named: dict[str, str] = field(default_factory=dict)
    is_row: bool = False  # of a table with a header

    def lookup(self, name: str, kind: str) -> Any:
        """The text for a field of that name and type, or None."""
        key = name_for(name)
        role = ROLE_OF.get(key)
        if key in self.named and (key != role or role not in self.roles):
            return self.named[key]
        if key == OTHER:
            rest = {k: text for k, text in self.named.items() if ROLE_OF.get(k) not in self.roles}
            return json.dumps(rest, ensure_ascii=False) if rest else None
        value = self.roles.get(role or "")
        if isinstance(value, Decimal):
            currency = self.roles.get("currency") if kind == "money" else None
            return Exact(f"{value:f} {currency or ''}".strip())
        return value
