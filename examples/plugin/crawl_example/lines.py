"""An exporter. It has a module of its own, so that the other plugins load without it."""

from crawl_assets import InputError
from crawl_assets.export.exporter import Delivery, Exporter
from crawl_assets.plugins import Settings


class Lines(Exporter):
    """One column, with a value on each line."""

    class Options(Settings):
        column: str = "url"

    def write(self, delivery: Delivery) -> int:
        if delivery.options.column not in delivery.columns:
            raise InputError(f"{delivery.name} has no column {delivery.options.column}")
        at = list(delivery.columns).index(delivery.options.column)
        with delivery.path.open("w", encoding="utf-8") as file:
            for row in delivery.rows():
                print(*str("" if row[at] is None else row[at]).splitlines(), file=file)
        return delivery.rows_read
