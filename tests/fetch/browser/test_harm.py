import zipfile

import pytest

from tests.support.browsers import rendering
from tests.support.fetching import hits_of, lake_text
from tests.support.server import Reply

pytestmark = pytest.mark.slow

APP = """<!doctype html><img src="/i?action=delete&id=1"><img src=OTHER/pixel><script>(async () => {
  const form = new FormData(), post = (url, body) => fetch(url, {method: 'POST', body})
  form.append('password', 'multi' + 'part-1'); form.append('note', 'kept-note')
  const old = new URLSearchParams('refresh_token=old-5d1c2b3a')
  const fresh = await (await post('/token', old)).json()
  await post('/api', JSON.stringify({auth: {sessionToken: 'json' + '-2'}, author: 'kept-author'}))
  await post('/api', form)
  await fetch('/me?access_token=' + fresh.access_token)
  await fetch('/posts/1', {method: 'DELETE'}).catch(() => {})
  document.body.innerHTML = `<p id=ready>${fresh.access_token.length} ${fresh.access_token}`
})()</script>"""


@pytest.mark.browser
def test_a_page_neither_acts_nor_leaves_its_tokens_behind(crawler, serve):
    other = serve({}, "127.0.0.2")
    token = Reply('{"access_token": "new-9e8d7c6b"}', headers={"Content-Type": "application/json"})
    site = serve({"/": APP.replace("OTHER", other.origin), "/token": token}, fallback="ok")
    fetch = rendering(wait_for="#ready") | {"headers": {"X-Key": "key-12345678"}}
    crawler.run(
        site.url(),
        fetch=fetch | {"allow_addresses": [other.host]},
        items={"it": {"fields": {"text": "#ready"}}},
        exports=[{"to": "site.wacz"}],
    )
    assert hits_of(site, "/token")[0].body == b"refresh_token=old-5d1c2b3a"
    assert crawler.sql("SELECT text FROM test.it") == [("12 [withheld]",)]
    assert "x-key" not in hits_of(other, "/pixel")[0].headers

    unsafe = crawler.sql("SELECT DISTINCT url FROM resources WHERE reason = 'unsafe' ORDER BY 1")
    assert unsafe == [(site.url("/i?action=delete&id=1"),), (site.url("/posts/1"),)]
    assert {"/i?action=delete&id=1", "/posts/1"}.isdisjoint(site.paths())

    with zipfile.ZipFile(crawler.folder / "site.wacz") as package:
        index = "".join(package.read(n).decode() for n in package.namelist() if "cdx" in n)
    kept = lake_text(crawler) + index
    assert "refresh_token=[withheld]" in kept and "kept-note" in kept and "/token" in index
    secrets = ("old-5d1c2b3a", "new-9e8d7c6b", "multipart-1", "json-2", "key-12345678")
    assert [secret for secret in secrets if secret in kept] == []
