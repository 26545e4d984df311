import asyncio

import pytest

from crawl_assets.retry import backoff, retrying


def test_waits_double_up_to_a_limit():
    assert [backoff(failures, 0.5, 3) for failures in (1, 2, 3, 4, 5000)] == [0.5, 1, 2, 3, 3]


@pytest.mark.parametrize(("error", "calls"), [(ConnectionError, 3), (ValueError, 1)])
def test_only_what_may_pass_is_tried_again(error, calls):
    made = []

    @retrying(lambda found: isinstance(found, ConnectionError), tries=3, first=0)
    async def fail():
        made.append(1)
        raise error

    with pytest.raises(error):
        asyncio.run(fail())
    assert len(made) == calls
