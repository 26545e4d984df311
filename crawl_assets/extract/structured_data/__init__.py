"""What a page says about itself: JSON-LD, microdata, RDFa, OpenGraph and meta tags."""

from crawl_assets.extract.structured_data.nodes import Found, Thing
from crawl_assets.extract.structured_data.reader import StructuredData, structured_data_of

__all__ = ["Found", "StructuredData", "Thing", "structured_data_of"]
