from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.crawler import page


@pytest.fixture
def site(serve, api):
    made = serve({"/": page("/a"), "/a": page("/b"), "/b": page(), "/other": page()})
    api.apply(made.url())
    return made


@pytest.mark.slow
def test_requested_crawl_is_durable_before_any_request_and_then_counted(api, site):
    crawl = api.post(job="test")["crawl"]
    assert api.crawler.sql("SELECT crawl, state FROM crawls") == [(crawl, "running")]
    assert (api.get(f"/{crawl}")["fetched"], site.hits) == (0, [])

    api.work()

    status = api.get(f"/{crawl}")
    assert (status["state"], status["fetched"], status["levels"]) == ("done", 3, 3)


def test_seeds_and_max_depth_override_the_jobs(api, site):
    api.post(job="test", seeds=[site.url("/a"), site.url("/other")], max_depth=0)
    api.work()
    assert sorted(site.paths()) == ["/a", "/other"]


@pytest.mark.slow
def test_api_runs_the_applied_version_and_not_one_that_was_only_run(api, site):
    api.crawler.run(site.url("/other"))
    api.post(job="test", max_depth=0)
    api.work()
    assert site.paths() == ["/other", "/"]


@pytest.mark.slow
def test_from_targets_takes_the_jobs_own_or_else_those_that_name_none(api, site):
    api.post(expect=422, job="test", from_targets=True)
    for job, path in (("targets", "/b"), ("test", "/other")):
        api.home.ledger.targets.add(job, [site.url(path)])
        api.post(job="test", from_targets=True)
        api.work()
    assert site.paths() == ["/b", "/other"]


@pytest.mark.slow
def test_seeds_from_the_api_are_not_trusted_by_the_address_guard(api, site, serve):
    private = serve({"/": page()}, host="127.0.0.2")
    crawl = api.post(job="test", seeds=[site.url("/b"), private.url()])["crawl"]
    api.work()
    assert api.get(f"/{crawl}")["reasons"] == {"skipped": {"address": 1}}
    assert private.connections == 0


def test_one_idempotency_key_makes_one_crawl_even_at_once(api, site):
    key = {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(6) as pool:
        names = set(pool.map(lambda _: api.post(job="test", headers=key)["crawl"], range(6)))
    assert [{crawl["crawl"]} for crawl in api.get()["crawls"]] == [names]
    assert api.post(expect=409, job="test", max_depth=1, headers=key)["field"] == "Idempotency-Key"
    assert api.post(job="test")["crawl"] not in names


def test_bad_request_names_its_field_and_changes_nothing(api, site):
    api.apply(name="seedless")
    for body, field in [
        ({}, "job"),
        ({"job": "tset"}, "job"),
        ({"job": "seedless"}, "seeds"),
        ({"job": "test", "seeds": []}, "seeds"),
        ({"job": "test", "seeds": site.url()}, "seeds"),
        ({"job": "test", "seeds": [site.url(), "ftp://a.example/"]}, "seeds[1]"),
        ({"job": "test", "max_depth": -1}, "max_depth"),
        ({"job": "test", "max_depth": True}, "max_depth"),
        ({"job": "test", "driver": "me"}, "driver"),
        ({"job": "test", "callback_url": "not a url"}, "callback_url"),
        ({"job": "test", "depth": 1}, "depth"),
    ]:
        refused = api.post(expect=422, **body)
        assert refused["field"] == field
        assert refused["error"].startswith(f"{field}: ")
    for text in (b"{", b"[]", b"", b"\xff", b'{"job": "\\ud800"}', b"[" * 100_000):
        answer = api.client.post("/api/crawls", content=text)
        assert answer.status_code in (400, 422), answer.text
    assert api.get()["crawls"] == []
    assert api.get("/nothing", expect=404)["field"] == "crawl"


def test_json_is_read_whatever_its_content_type(api, site):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert api.client.post("/api/crawls", content='{"job": "test"}', headers=form).is_success


@pytest.mark.slow
def test_paused_and_cancelled_crawls_are_left_alone(api, site):
    paused, cancelled = (api.post(job="test")["crawl"] for _ in range(2))
    assert api.post(f"/{paused}/pause", 200)["state"] == "paused"
    assert api.post(f"/{cancelled}/cancel", 200)["state"] == "cancelled"
    api.work()
    assert site.hits == []

    api.post(f"/{cancelled}/resume", 409)
    api.post(f"/{paused}/resume", 200)
    api.work()

    assert api.get(f"/{paused}")["state"] == "done"
    api.post(f"/{paused}/pause", 409)


def test_pause_and_unpause_commands_change_the_newest_crawl(api, site):
    crawl = api.post(job="test")["crawl"]
    for command, state in (("pause", "paused"), ("unpause", "running")):
        api.crawler.cli(command)
        assert api.get(f"/{crawl}")["state"] == state
    api.crawler.cli("unpause", exits=2)


def test_list_is_newest_first_filtered_and_paged(api, site):
    names = [api.post(job="test")["crawl"] for _ in range(4)]
    api.post(f"/{names.pop(1)}/cancel", 200)
    first = api.get("?state=running&limit=2")
    second = api.get(first["next"])
    assert [crawl["crawl"] for crawl in first["crawls"] + second["crawls"]] == names[::-1]
    assert second["next"] is None
