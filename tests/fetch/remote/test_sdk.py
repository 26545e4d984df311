import asyncio

import pytest
import trustme

from crawl_assets.errors import InputError
from crawl_assets.sdk import Server, ServerError, read_token
from tests.support.crawler import page
from tests.support.server import Reply, ca_file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_is_read_from_a_private_file_only(tmp_path, encoding):
    (path := tmp_path / "token").write_text("crawl_abc\r\n", encoding)
    path.chmod(0o640)
    with pytest.raises(InputError, match="chmod 600"):
        read_token(path)
    path.chmod(0o600)
    assert read_token(path) == "crawl_abc"
    path.write_text("token: crawl_abc", encoding)
    with pytest.raises(InputError, match="nothing else"):
        read_token(path)


def test_plain_http_beyond_loopback_needs_permission():
    async def make(url, **options):
        async with Server(url, "token", **options):  # connects to nothing
            pass

    with pytest.raises(InputError, match="--allow-http"):
        asyncio.run(make("http://crawl.example"))
    for url in ("crawl.example", "ftp://crawl.example", "https://a:b@crawl.example", "http://["):
        with pytest.raises(InputError, match="must be a URL"):
            asyncio.run(make(url))
    asyncio.run(make("http://crawl.example", allow_http=True))


def test_it_verifies_tls_and_follows_no_redirect(serve, tmp_path):
    authority, elsewhere = trustme.CA(), serve()
    moved = Reply(status=307, headers={"Location": elsewhere.url()})
    server = serve(tls=authority, fallback=moved)

    async def claim(**options):
        async with Server(server.url("/behind/"), "token", **options) as connection:
            await connection.claim()

    with pytest.raises(InputError, match="certificate"):
        asyncio.run(claim())
    with pytest.raises(ServerError, match="307"):
        asyncio.run(claim(ca_file=ca_file(authority, tmp_path)))
    assert server.paths() == ["/behind/api/claims"] and elsewhere.hits == []


@pytest.mark.slow
def test_a_worker_ends_when_its_token_is_revoked(project, serve):
    worker = project.start_worker("ann")
    project.crawl(serve({"/": page()}).url())
    project.home.ledger.tokens.revoke("ann")
    project.start_crawl(serve({"/": page()}).url())
    with pytest.raises(ServerError, match="401"):
        worker.running.result(120)
