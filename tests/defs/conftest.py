import dagster as dg
import pytest

from crawl_assets.defs.history import own_instance
from crawl_assets.store.home import open_home


@pytest.fixture
def home(crawler):
    with open_home(crawler.home) as opened:
        yield opened


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as made:
        yield made


@pytest.fixture
def stored_instance(crawler):
    with own_instance(crawler.home) as made:
        yield made
