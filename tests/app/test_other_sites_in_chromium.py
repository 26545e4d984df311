"""A real `crawl up`, and a page on another loopback origin that tries to use it."""

from urllib.parse import quote

import pytest

from tests.support.browsers import FLAGS
from tests.support.needs import program
from tests.support.unattended import Up

pytestmark = pytest.mark.browser
POOLS = "{ instance { concurrencyLimits { concurrencyKey } } }"
LOAD = """([tag, src]) => new Promise(done => {
    const element = Object.assign(document.createElement(tag), {src, onload: done, onerror: done});
    document.body.append(element);
}).then(() => null)"""
POST = "url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => 0).then(() => null)"
OPENS = """url => new Promise(done => Object.assign(new WebSocket(url, 'graphql-ws'), {
    onopen: () => done(true), onerror: () => done(false)}))"""


def test_another_sites_page_can_neither_read_nor_change_anything(crawler, serve):
    from playwright.sync_api import sync_playwright

    up = Up(crawler).start()
    ui, socket = f"http://127.0.0.1:{up.port}", f"ws://127.0.0.1:{up.port}/graphql"
    api = f"http://127.0.0.1:{up.api_port}"

    def change(name):
        mutation = f'mutation {{ setConcurrencyLimit(concurrencyKey: "{name}", limit: 1) }}'
        return f"{ui}/graphql?query={quote(mutation)}"

    def pools():
        return {pool["concurrencyKey"] for pool in up.graphql(POOLS)["concurrencyLimits"]}

    before = pools()
    # That name stands for a site which has pointed itself at loopback.
    flags = [flag.replace("MAP *", "MAP other.example 127.0.0.1, MAP *") for flag in FLAGS]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        tab = browser.new_page()
        tab.set_default_timeout(240_000)
        for host in ("127.0.0.1", "127.0.0.2"):  # the same site on another port, and another site
            tab.goto(serve({"/": f'<body><a href="{ui}/jobs">jobs</a>'}, host=host).url())
            for tag in ("img", "script", "iframe"):
                tab.evaluate(LOAD, [tag, change(tag)])
            tab.evaluate(POST, change("post"))
            assert not tab.evaluate(OPENS, socket)
            for framed in (f"{ui}/runs", f"{api}/sign-in"):
                with tab.expect_response(framed) as answer:
                    tab.evaluate(LOAD, ["iframe", framed])
                assert answer.value.status == 403
        assert pools() == before

        # A link opens, and the UI's own page may do what the others could not.
        tab.click("a")
        tab.get_by_text("rebuild_partitions").wait_for()
        assert tab.evaluate(OPENS, socket)
        tab.evaluate(POST, change("own"))
        assert pools() == before | {"own"}

        for port in (up.port, up.api_port, up.metrics_port):
            assert tab.goto(f"http://other.example:{port}/").status == 403
        browser.close()
