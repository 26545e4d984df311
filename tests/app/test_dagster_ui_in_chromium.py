"""Dagster's UI under `crawl up`, as a new user meets it. PAGE_PICTURES=FOLDER keeps pictures."""

import os
import re

import pytest

from tests.support import needs
from tests.support.browsers import FLAGS
from tests.support.crawler import page
from tests.support.unattended import Up, eventually

pytestmark = [pytest.mark.browser, pytest.mark.timeout(1800)]
ITEMS = {"product": {"match": ["/p*"], "fields": {"name": "h1", "price": {"css": "b"}}}}


def stock(site, price):
    site.routes["/"] = page(*(f"/p{n}" for n in range(12)))
    site.routes |= {f"/p{n}": page(title=f"Thing {n}") + price for n in range(12)}
    return site


def test_a_job_is_found_materialised_and_seen_to_fail_and_its_schedule_is_switched(crawler, serve):
    from playwright.sync_api import sync_playwright

    site = stock(serve(), "<b>9</b>")
    exports, schedule = [{"item": "product", "to": "products.csv"}], {"cron": "0 4 1 1 *"}
    keys = {"items": ITEMS, "graph": True, "search": True, "exports": exports}
    job = crawler.job_file(site.url(), name="shop", schedule=schedule, **keys)
    crawler.cli("run", job)
    ((crawl, shard),) = crawler.sql("SELECT DISTINCT crawl, shard FROM pages")
    up = Up(crawler, DAGSTER_GRPC_TIMEOUT_SECONDS="600").start()
    crawler.cli("apply", job)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs.program("chromium"), args=FLAGS)
        size = {"width": 1500, "height": 900}
        tab = browser.new_page(base_url=f"http://127.0.0.1:{up.port}", viewport=size)
        tab.set_default_timeout(180_000)

        def see(name, path, *texts):
            tab.goto(path)
            try:
                for text in texts:
                    tab.get_by_text(text).first.wait_for()
            finally:
                if folder := os.environ.get("PAGE_PICTURES"):
                    tab.screenshot(path=f"{folder}/dagster-{name}.png")

        tab.set_viewport_size({"width": 2200, "height": 1500})
        groups = ",".join(f"global@global:{group}" for group in ("crawl", "derived", "shop"))
        see("lineage", f"/asset-groups?expanded={groups}", "product_csv", "4 / 4 Passed", "100%")
        tab.set_viewport_size(size)
        cell = f"view=partitions&partition={crawl}.L001|s{shard:02}"
        see("partition", f"/assets/extracted_records?{cell}", "Missing (0)", "Thing ")

        see("asset", "/assets/shop/product", "that the job shop has published", "Row count")
        stock(site, "")
        tab.locator("button", has_text="Materialize").first.click()
        eventually(lambda: up.runs("dagster/from_ui", "true"))
        tab.goto("about:blank")  # a page that polls would slow the run
        (drifted,) = up.settled_runs("dagster/from_ui", "true")
        assert (drifted["status"], drifted["tags"]["crawl/job"]) == ("FAILURE", "shop")
        checks = "/assets/shop/product?view=checks&checkDetail=drift"
        see("checks", checks, "Failed", re.compile(r"product\.price"))

        see("schedule", "/locations/crawl_assets/schedules/crawl_shop_schedule", "Next tick")
        tab.locator("label:has(input[type=checkbox])").first.click()
        states = """query($it: ScheduleSelector!) { scheduleOrError(scheduleSelector: $it) {
            ... on Schedule { scheduleState { status } } } }"""
        it = up.selector() | {"scheduleName": "crawl_shop_schedule"}
        eventually(lambda: up.graphql(states, it=it)["scheduleState"]["status"] == "STOPPED", 120)
