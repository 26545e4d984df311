import json

import pytest

from crawl_assets.errors import InputError
from crawl_assets.fetch.settings import JobSettings
from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.masking import masked
from crawl_assets.jobs.show import show_job

JOB = {
    "name": "shop",
    "start": [
        {
            "url": "https://a.example/?apikey=HIDDEN0123456789&key=2",
            "post": {"query": "mugs", "api_key": "HIDDEN"},
        }
    ],
    "fetch": {
        "headers": {"Authorization": "HIDDEN", "Accept-Language": "de"},
        "proxy": "http://bob:HIDDEN@x@proxy.example:3128",
    },
    "browser": {"endpoints": ["wss://browser.example/?token=HIDDEN"]},
    "sites": {
        "a.example": {
            "fetch": {"headers": {"X-Customer": "HIDDEN"}},
            "login": {"basic": {"username": "ann", "password": "HIDDEN"}},
        },
        "b.example": {
            "login": {
                "form": {"url": "https://b.example/", "fields": {"log": "ed", "pw": "HIDDEN"}}
            }
        },
    },
    "items": {"it": {"key": ["token"], "fields": {"token": ".token", "password": {"css": "b"}}}},
    "exports": [{"item": "it", "to": "nats://n.example/it", "options": {"token": "HIDDEN"}}],
    "alerts": {"to": ["https://chat.example/hooks/HIDDEN"]},
}


def test_a_printed_job_holds_no_credential_and_is_refused_if_run(tmp_path):
    (path := tmp_path / "job.yaml").write_text(json.dumps(JOB))
    text = show_job(job := load_job(path))
    assert "HIDDEN" not in text
    kept = (
        "&key=2",
        "mugs",
        "Accept-Language: de",
        "bob:",
        "proxy.example:3128",
        "ann",
        "log: ed",
        ".token",
    )
    assert [part for part in kept if part not in text] == []
    with pytest.raises(InputError, match=r"withheld"):
        JobSettings(job.model_copy(update={"start": masked(JOB)["start"][0]["url"].split()}), None)
    shown = job.fetch.model_copy(update={"headers": {"Authorization": "[withheld]"}})
    with pytest.raises(InputError, match=r"has \[withheld\] in place of a value"):
        JobSettings(job.model_copy(update={"fetch": shown}), None)
