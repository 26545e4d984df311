import pytest

from tests.support.volunteering import open_project


@pytest.fixture
def project(crawler):
    with open_project(crawler) as opened:
        yield opened
