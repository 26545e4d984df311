import re
import threading
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.journal.metrics import Numbers, home_metrics, serving_metrics
from tests.support.crawler import page, wait_until
from tests.support.services import free_ports


def samples(text):
    families = text_string_to_metric_families(text.decode())
    return [sample for family in families for sample in family.samples]


def value(text, name, **labels):
    found = [s for s in samples(text) if s.name == name and labels.items() <= s.labels.items()]
    return sum(sample.value for sample in found)


def once_held(scrape):
    text = scrape()
    is_held = value(text, "crawl_inflight_requests") and value(text, "crawl_total_urls") == 2
    return is_held and text


@pytest.mark.slow
def test_a_command_and_its_home_serve_the_live_numbers_under_the_documented_names(crawler, serve):
    released = threading.Event()
    site = serve({"/": page("/held"), "/held": lambda _: released.wait(300) and page()})
    address = f"127.0.0.1:{free_ports(1)[0]}"
    job = crawler.job_file(
        site.url(), fetch={"timeout": 600}, items={"page": {"fields": {"title": {"css": "h1"}}}}
    )
    process = crawler.start("run", job, "--metrics-addr", address, "--progress", "none")
    wait_until(lambda: "/held" in site.paths() or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    docs = (Path(__file__).parents[3] / "docs/reference/metrics.md").read_text()
    with open_home(crawler.home) as home:
        for scrape in (
            lambda: urlopen(f"http://{address}/metrics").read(),
            lambda: home_metrics(home),
        ):
            text = wait_until(partial(once_held, scrape))
            assert value(text, "crawl_done_urls") == value(text, "crawl_rows_total") == 1
            assert value(text, "crawl_shards_total", status="ok") == 1
            assert value(text, "crawl_phase_seconds_count", phase="plan") == 2
            assert value(text, "crawl_bytes_total", kind="html") == len(site.routes["/"])
            names = {re.sub("_(bucket|count|sum)$", "", sample.name) for sample in samples(text)}
            assert names == set(re.findall(r"^\| `(crawl_\w+)`", docs, re.MULTILINE))
        released.set()
        assert process.wait(300) == 0
        text = home_metrics(home)
    assert (value(text, "crawl_running"), value(text, "crawl_rows_total")) == (0, 2)


def test_a_homes_counters_add_up_over_its_runs(crawler):
    with open_home(crawler.home) as home:
        for run in "ab":
            journal = open_journal(home, run, "crawl")
            with pytest.raises(OSError), journal.running(), journal.phase("fetch"):
                journal.progress.counts["rows"] += 7
                raise OSError("broken")
        text = home_metrics(home)
    assert value(text, "crawl_rows_total") == 14
    assert value(text, "crawl_runs_total", status="failed") == 2
    assert value(text, "crawl_phase_seconds_bucket", le="+Inf") == 2


def test_a_busy_port_or_a_bad_journal_file_is_refused_before_any_work(crawler, serve):
    site = serve({"/": page()})
    job = crawler.job_file(site.url())
    busy = crawler.cli("run", job, "--metrics-addr", f"127.0.0.1:{site.port}", exits=2)
    assert "already in use" in busy.stderr
    assert "--journal" in crawler.cli("run", job, "--journal", "no/folder/j", exits=2).stderr
    assert not crawler.home.exists() and not site.hits


@pytest.mark.parametrize("address", ["", "localhost", "localhost:0", ":70000", "http://a:1", ":²"])
def test_a_malformed_address_is_explained(address):
    with pytest.raises(InputError, match="HOST:PORT"), serving_metrics(address, Numbers):
        pass
