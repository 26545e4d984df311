import base64
import hmac
import json

import pytest

from tests.support.crawler import page
from tests.support.server import Reply


def test_callback_is_signed_and_retried_across_a_restart_under_one_id(api, serve):
    site, hook = serve({"/": page("/a")}), serve(fallback=Reply(status=503))
    api.apply(site.url())
    asked = {"seeds": [site.url()], "callback_url": hook.url("/in?key=1")}
    crawl = api.post(job="test", driver="caller", **asked)["crawl"]
    api.work()
    outbox = api.home.ledger.outbox
    api.deliver_until(lambda: outbox.callbacks(crawl)[0].tries)
    assert api.get(f"/{crawl}")["callbacks"][0]["error"] == "the answer was 503"

    hook.fallback = "ok"
    api.deliver_until(lambda: outbox.callbacks(crawl)[0].state == "sent")

    hit = hook.hits[-1]
    assert (hit.method, hit.path) == ("POST", "/in?key=1")
    assert json.loads(hit.body) == {"event": "level.done", **api.get(f"/{crawl}/levels/0")}
    assert {each.headers["webhook-id"] for each in hook.hits} == {hit.headers["webhook-id"]}
    key = api.crawler.cli("token", "signing-key").stdout.strip().removeprefix("whsec_")
    signed = f"{hit.headers['webhook-id']}.{hit.headers['webhook-timestamp']}.".encode() + hit.body
    digest = hmac.digest(base64.b64decode(key), signed, "sha256")
    assert hit.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


def test_crawl_that_finds_its_own_levels_calls_back_when_it_ends(api, serve):
    site, hook = serve({"/": page()}), serve(fallback="ok")
    api.apply(site.url())
    api.start_outbox_sender()
    crawl = api.post(job="test", callback_url=hook.url())["crawl"]
    api.work()
    (hit,) = api.deliver_until(lambda: hook.hits)
    told = json.loads(hit.body)
    assert (told["event"], told["crawl"], told["fetched"]) == ("crawl.done", crawl, 1)


@pytest.mark.slow
def test_callbacks_stay_behind_the_address_guard(api, serve):
    site, hook = serve({"/": page()}, host="127.0.0.2"), serve(fallback="ok")
    api.apply(site.url())
    api.start_outbox_sender()
    assert api.post(expect=422, job="test", callback_url=hook.url())["field"] == "callback_url"
    crawl = api.post(job="test", callback_url=f"http://localhost:{hook.port}/")["crawl"]
    api.work()
    api.deliver_until(lambda: api.said)
    (given_up,) = api.get(f"/{crawl}")["callbacks"]
    assert (given_up["state"], given_up["tries"], hook.connections) == ("failed", 1, 0)

    api.apply(site.url(), fetch={"allow_addresses": [hook.host]})
    api.post(job="test", callback_url=hook.url())
    api.work()
    api.deliver_until(lambda: hook.hits)
