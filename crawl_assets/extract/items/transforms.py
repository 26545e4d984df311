"""The built-in transforms. The job's own model checks their options."""

from selectolax.lexbor import LexborHTMLParser

from crawl_assets.extract.items.finding import Shared
from crawl_assets.extract.items.json_data import json_text
from crawl_assets.extract.text import node_text
from crawl_assets.plugins import Transform
from crawl_assets.web.html_limits import html_problem


class Lower(Transform):
    def change(self, text: str) -> str:
        return text.lower()


class Upper(Transform):
    def change(self, text: str) -> str:
        return text.upper()


class StripHtml(Transform):
    def change(self, text: str) -> str | None:
        body = None if html_problem(text) else LexborHTMLParser(text).body
        return node_text(body) if body else None


class Regex(Transform):
    def change_on_page(self, text: str, page: Shared) -> list[str]:
        return list(page.regex_matches(self.options, text, many=False))


class Replace(Transform):
    def change(self, text: str) -> str:
        return text.replace(*self.options)


class Sub(Transform):
    def change_on_page(self, text: str, page: Shared) -> str:
        pattern, new = self.options
        return page.timed(pattern, lambda regex, timeout: regex.sub(new, text, timeout=timeout))


class Strip(Transform):
    def change(self, text: str) -> str:
        return text.strip(self.options + " ")


class Split(Transform):
    def change(self, text: str) -> list[str]:
        return text.split(self.options)


class Map(Transform):
    def change(self, text: str) -> str | None:
        mapped = self.options.get(text, text)
        return None if mapped is None else json_text(mapped)
