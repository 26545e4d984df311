import random
from contextlib import closing

import pytest

from crawl_assets.extract.topics.labels import PageText, Terms, correct, propose
from crawl_assets.extract.topics.train import train_topic
from crawl_assets.store.ledger import Ledger
from tests.support import services


@pytest.mark.services
def test_a_topic_lives_in_postgresql_whatever_its_pages_hold():
    long = random.Random(0).randbytes(4000).hex()  # too long for an index
    pages = [
        PageText(f"https://a.example/{word}{n}/{long}", "a\0b", f"{word} {word}{n} café")
        for word in ("glacier", "butter")
        for n in range(4)
    ]
    with closing(Ledger(services.postgres().database())) as ledger:
        propose(ledger, "climate", Terms(["glacier"]), pages, 20)
        assert correct(ledger, "climate", {pages[0].url: "skip"}, lambda _: []) == (1, 0)
        version, _ = train_topic(ledger, "climate")
        assert ledger.topics.versions() == [version]
        assert (version.yes, version.no, version.recall) == (3, 4, 1)
