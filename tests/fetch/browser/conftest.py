import pytest

from tests.support import needs
from tests.support.fetching import resolve_only


@pytest.fixture(autouse=True, scope="module")
def chromium_and_no_names():
    needs.program("chromium")
    with pytest.MonkeyPatch.context() as patch:
        resolve_only(patch, {})
        yield
