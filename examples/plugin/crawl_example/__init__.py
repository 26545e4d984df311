"""A hook, a transform and a pipeline step for crawl-assets."""

import hashlib
import hmac
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from crawl_assets.plugins import Fail, Hook, Request, Response, Secret, Settings, Step, Transform

if TYPE_CHECKING:
    import polars as pl


class Sign(Hook):
    """Signs each request's URL, and fails a page whose server refuses the signature."""

    class Options(Settings):
        key: Secret
        header: str = "X-Signature"

    def request(self, request: Request) -> None:
        signature = hmac.new(self.options.key.encode(), request.url.encode(), hashlib.sha256)
        request.headers[self.options.header] = signature.hexdigest()

    def response(self, request: Request, response: Response) -> None:
        if response.status == 403:
            raise Fail("the signature was refused")


class Slug(Transform):
    """Storm Kettle becomes storm-kettle."""

    class Options(Settings):
        separator: str = "-"

    version = "1"

    def change(self, text: str) -> str:
        return self.options.separator.join(re.findall(r"\w+", text.lower()))


class WordCount(Step):
    """Counts a text's words, and rejects records with too few."""

    class Options(Settings):
        of: str
        into: str = "words"
        at_least: int = 0

    version = "1"

    def needs(self) -> dict[str, Collection[str]]:
        return {self.options.of: ["text"]}

    def adds(self) -> dict[str, str]:
        return {self.options.into: "integer"}

    def run(self, records: "pl.DataFrame") -> "pl.DataFrame":
        import polars as pl

        words = pl.col(self.options.of).str.count_matches(r"\S+").fill_null(0)
        too_few = pl.when(words < self.options.at_least).then(pl.lit("too_short"))
        return records.select("_row", words.alias(self.options.into), _reject=too_few)
