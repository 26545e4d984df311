"""A page's main content, as plain text and as Markdown."""

from crawl_assets.extract.content.language import language_of
from crawl_assets.extract.content.main import Content, main_content

__all__ = ["Content", "language_of", "main_content"]
