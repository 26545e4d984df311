"""For each key of the job document, a value that must change what a user sees.

A Case is a scene, a job with HERE in the place of one section, that section's other keys, and the
values to try in it one at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.jobs.settings.scenes import crawl, read_page, run_steps

HERE = "HERE"


class Case(NamedTuple):
    section: str
    scene: Callable
    job: dict | str
    base: dict
    changes: dict


def item(**keys):
    return {"items": {"it": keys}}


def step(name):
    return {"pipeline": [{name: HERE}]}


def on_site(**keys):
    return {"sites": {"127.0.0.1": keys}}


FIELD = item(fields={"it": HERE})
TITLE = {"fields": {"title": "h1"}}
WAYS = {"css": "h1 b", "xpath": "//a/@href", "json": "id", "regex": "href=(/t..)"}
STORY = {"start": ["SITE/story"]}
APP = {"start": ["SITE/app"], **item(**TITLE)}
CAPTURE = APP | {"fetch": {"render": "always", "capture": HERE}}
PATIENT = {"quiet": 0.2, "patience": 60, "timeout": 300}
PEOPLE = {
    "a": {"css": "h1", "type": "entity", "entity": "person"},
    "b": {"css": "h2", "type": "entity", "entity": "person"},
}
RELATION = {"subject": "a", "predicate": "knows", "object": "b"}
DATED = {"title": "h1", "day": {"css": "time", "type": "date"}}
LISTED = STORY | item(each="li", fields={"n": {"xpath": "."}})
BASIC = {"username": "ann", "password": "a"}
FORM = {"url": "SITE/login", "fields": {"user": "ann", "pw": "a"}}
DOUBLE = {"python": "steps.py:double"}
AT_MOST_5 = {"validate": {"fields": {"stock": {"max": 5}}}}


def ways_to_a_value(section, job):
    """The keys that fields, follow rules and carried values share."""
    missing = {"css": ".none"}
    return [
        Case(section, read_page, job, missing, WAYS | {"css": "li a"}),
        Case(section, read_page, job, {"css": "h1, a"}, {"attr": "title", "transform": "upper"}),
        Case(section, read_page, job, {"json": "id"}, {"embedded": {"after": "A ="}}),
    ]


def exporting(to, format=None):
    return STORY | {
        "documents": True,
        "exports": [{"table": "documents", "to": to, "format": format, "options": HERE}],
    }


CASES = [
    # Fields, items and follow rules
    *ways_to_a_value("ItemField", FIELD),
    *ways_to_a_value("FollowRule", {"follow": [HERE]}),
    *ways_to_a_value("Carried", {"follow": [{"css": "a", "carry": {"it": HERE}}]}),
    Case(
        "ItemField",
        read_page,
        FIELD,
        {"css": "li"},
        {"html": True, "join": "+", "many": True, "fields": {"n": "i"}},
    ),
    Case(
        "ItemField",
        read_page,
        FIELD,
        {"css": ".none"},
        {"semantic": "og:title", "carried": "listed", "required": True, "default": "none"},
    ),
    Case("ItemField", read_page, FIELD, {"css": ".price"}, {"type": "decimal"}),
    Case(
        "ItemField",
        read_page,
        FIELD,
        {"css": ".price", "type": "money"},
        {"locale": "de", "currency": "EUR"},
    ),
    Case(
        "ItemField",
        read_page,
        FIELD,
        {"css": "time", "type": "datetime", "date_order": "DMY"},
        {"date_order": "MDY", "timezone": "Asia/Tokyo"},
    ),
    Case("ItemField", crawl, STORY | FIELD, PEOPLE["a"], {"entity": "place"}),
    Case(
        "Transform",
        read_page,
        item(fields={"it": {"css": "h1", "many": True, "transform": [HERE]}}),
        {"do": "lower"},
        {"do": "upper"},
    ),
    *(
        Case(
            "Transform",
            read_page,
            item(fields={"it": {"css": "h1", "many": True, "transform": [HERE]}}),
            {key: one},
            {key: other},
        )
        for key, one, other in [
            ("regex", "S", "K"),
            ("replace", ["S", "a"], ["S", "b"]),
            ("sub", ["S.", "a"], ["K.", "a"]),
            ("strip", "S", "e"),
            ("split", " ", "l"),
            ("map", {"Steel Kettle": "a"}, {"Steel Kettle": "b"}),
        ]
    ),
    Case(
        "Embedded",
        read_page,
        item(fields={"it": {"json": "id", "embedded": HERE}}),
        {"after": "A ="},
        {"after": "B =", "css": "#app"},
    ),
    Case(
        "Embedded",
        read_page,
        item(fields={"it": {"json": "id", "embedded": HERE}}),
        {"css": "#app"},
        {"attr": "data-a"},
    ),
    Case(
        "Repeated",
        read_page,
        item(each=HERE, fields={"n": {"default": "1"}}),
        {"css": ".none"},
        {"css": "li", "xpath": "//li", "json": "rows"},
    ),
    Case(
        "Repeated", read_page, item(each=HERE, fields={"link": {}}), {"css": "li"}, {"auto": True}
    ),
    Case(
        "Repeated",
        read_page,
        item(each=HERE, fields={"n": {"default": "1"}}),
        {"json": "rows"},
        {"embedded": {"after": "A ="}},
    ),
    Case(
        "Item",
        read_page,
        {"items": {"it": HERE}},
        {"fields": {"n": "i"}},
        {"match": "/none", "each": "li", "key": "n", "fields": {"n": "a"}},
    ),
    Case(
        "Item", read_page, {"items": {"it": HERE}, "article": True}, TITLE, {"template": "article"}
    ),
    Case(
        "Item",
        crawl,
        STORY | {"items": {"it": HERE}},
        {"fields": PEOPLE},
        {"relations": [RELATION], "event": True, "pipeline": [{"clean": {"case": "lower"}}]},
    ),
    Case(
        "ItemOverride",
        read_page,
        item(fields={"n": "i"}) | {"sites": {"a.example": {"items": {"it": HERE}}}},
        {},
        {"match": "/none", "each": "li", "fields": {"n": "a"}},
    ),
    Case(
        "FollowRule",
        read_page,
        {"follow": [HERE]},
        {"css": "a"},
        {"pagination": True, "match": "/none", "each": "li:first-child", "carry": {"n": "i"}},
    ),
    Case(
        "FollowRule",
        read_page,
        {"follow": [HERE]},
        {"json": "page", "param": "p"},
        {"param": "q", "add": 1, "when": "more", "post": {"a": 1}},
    ),
    Case(
        "FollowRule",
        read_page,
        {"follow": [HERE]},
        {"json": "page", "url": "/p/{value}"},
        {"url": "/q/{value}"},
    ),
    Case(
        "Site",
        read_page,
        item(**TITLE) | {"sites": {"a.example": HERE}},
        {},
        {"follow": ["h1"], "items": {"it": {"match": "/none"}}},
    ),
    Case(
        "Job",
        read_page,
        HERE,
        {},
        {
            "follow": ["h1"],
            "documents": True,
            **item(**TITLE),
            "sites": {"a.example": {"follow": ["h1"]}},
        },
    ),
    Case(
        "Documents",
        read_page,
        {"documents": HERE},
        {},
        {"css": "ul", "drop": ["h1"], "links": False},
    ),
    # Pipelines
    Case(
        "Clean",
        run_steps,
        step("clean"),
        {},
        {"fields": ["note"], "nulls": ["n/a"], "case": "upper", "unicode": "NFKC"},
    ),
    Case(
        "Validate",
        run_steps,
        step("validate"),
        {"where": "stock > 0"},
        {"where": "stock > 1", "fields": {"stock": {"max": 1}}},
    ),
    Case(
        "Rule",
        run_steps,
        {"pipeline": [{"validate": {"fields": {"stock": HERE}}}]},
        {"required": True},
        {"min": 2, "max": 2},
    ),
    Case(
        "Rule",
        run_steps,
        {"pipeline": [{"validate": {"fields": {"note": HERE}}}]},
        {"min_length": 0},
        {"required": True, "min_length": 2, "max_length": 2, "pattern": "x", "one_of": ["x"]},
    ),
    Case(
        "Dedupe", run_steps, step("dedupe"), {"by": ["sku"]}, {"by": ["name"], "prefer": ["-stock"]}
    ),
    Case(
        "Dedupe",
        run_steps,
        step("dedupe"),
        {"near": "text", "distance": 0},
        {"near": "name", "distance": 8},
    ),
    Case(
        "Rank",
        run_steps,
        step("rank"),
        {"by": ["stock"]},
        {"by": ["-stock"], "within": ["sku"], "into": "place", "top": 1},
    ),
    Case(
        "Python",
        run_steps,
        step("python"),
        {"function": "steps.py:kind"},
        {"function": "steps.py:double", "adds": {"more": "text"}, "per": "batch"},
    ),
    Case("StepUse", run_steps, {"pipeline": [HERE, AT_MOST_5]}, DOUBLE, {"after": ["validate"]}),
    # The frontier
    Case(
        "Job",
        crawl,
        HERE,
        {},
        {
            "start": ["SITE/a"],
            "start_file": "seeds.txt",
            "scope": {"exclude": ["/a"]},
            "frontier": {"max_depth": 0},
            "fetch": {"cookies": False},
        },
    ),
    Case("Job", crawl, HERE, STORY, {"search": True, "ranks": True, "graph": True}),
    Case(
        "Job",
        crawl,
        HERE,
        LISTED,
        {"name": "other", "exports": [{"item": "it", "to": "out/a.csv"}]},
    ),
    Case(
        "PostSeed",
        crawl,
        {"start": [HERE]},
        {"url": "SITE/d", "post": {"a": 1}},
        {"url": "SITE/e", "post": {"a": 2}},
    ),
    Case(
        "Scope",
        crawl,
        {"scope": HERE},
        {},
        {"domains": ["a.example"], "include": ["/a"], "exclude": ["/a"]},
    ),
    Case("Frontier", crawl, {"frontier": HERE}, {}, {"max_age": "1d"}),
    Case("Frontier", crawl, {"frontier": HERE, "start": ["SITE/dead"]}, {}, {"skip_waste": False}),
    Case("Scope", crawl, {"scope": HERE, "start": ["SITE/shy/"]}, {}, {"seed_folders": True}),
    Case("Fetch", crawl, {"fetch": HERE, "start": ["SITE/shy/"]}, {}, {"meta_robots": "ignore"}),
    Case(
        "Frontier",
        crawl,
        {"frontier": HERE},
        {},
        {
            "max_depth": 0,
            "max_pages": 2,
            "max_pages_per_host": 2,
            "sitemaps": True,
            "drop_params": ["x"],
            "keep_params": ["utm_source"],
            "level_size": 2,
            "traps": {"max_path_segments": 1},
        },
    ),
    Case(
        "Frontier",
        crawl,
        {"frontier": HERE},
        {"max_pages": 2, "priority": {"/d": 1}, "order": "priority"},
        {"priority": {"/c/*": 1}, "order": "depth"},
    ),
    Case(
        "Frontier",
        crawl,
        {"frontier": HERE, "start": ["SITE/many"]},
        {"order": "random", "max_pages": 5},
        {"random_seed": 1},
    ),
    Case(
        "Traps",
        crawl,
        {"frontier": {"traps": HERE}},
        {},
        {"max_path_segments": 1, "max_segment_repeats": 1, "max_query_params": 1},
    ),
    # Fetching
    Case("Fetch", crawl, {"fetch": HERE}, {}, {"assets": True, "cookies": False}),
    Case(
        "Fetch",
        crawl,
        STORY | {"fetch": HERE},
        {},
        {
            "max_body": 10,
            "user_agent": "other/1",
            "headers": {"X-A": "1"},
            "proxy": "PROXY",
            "hooks": [{"retry_if": {"contains": "Acme"}}],
        },
    ),
    Case("Fetch", crawl, {"start": ["SITE/slow"], "fetch": HERE}, {"retries": 0}, {"timeout": 0.5}),
    Case("Fetch", crawl, {"start": ["SITE/broken"], "fetch": HERE}, {"retries": 0}, {"retries": 1}),
    Case("Fetch", crawl, {"start": ["SITE/busy"], "fetch": HERE}, {"retries": 1}, {"max_wait": 0}),
    Case(
        "Fetch",
        crawl,
        {"start": ["SECURE/"], "fetch": HERE},
        {"retries": 0},
        {"ca_file": "CA_FILE"},
    ),
    Case(
        "Fetch",
        crawl,
        {"start": [], "start_file": "seeds.txt", "fetch": HERE},
        {},
        {"allow_addresses": ["127.0.0.1/32"]},
    ),
    Case("Fetch", crawl, STORY | {"fetch": HERE, "crawls": 2}, {}, {"revalidate": False}),
    Case(
        "RetryIf",
        crawl,
        STORY | {"fetch": {"hooks": [{"retry_if": HERE}]}},
        {"contains": "Never"},
        {"contains": "Acme"},
    ),
    Case(
        "Site",
        crawl,
        STORY | {"sites": {"127.0.0.1": HERE}},
        {},
        {"fetch": {"user_agent": "other/1"}, "login": {"basic": BASIC}},
    ),
    Case("Login", crawl, on_site(login=HERE), {"basic": BASIC}, {"logout": ["/a"]}),
    Case(
        "Login",
        crawl,
        STORY | on_site(login=HERE),
        {"basic": BASIC},
        {"basic": BASIC | {"password": "b"}},
    ),
    Case(
        "Login",
        crawl,
        STORY | on_site(login=HERE),
        {"cookies": "cookies.txt"},
        {"cookies": "other.txt"},
    ),
    Case(
        "Login", crawl, STORY | on_site(login=HERE), {"form": FORM}, {"form": FORM | {"css": "#b"}}
    ),
    Case(
        "BasicLogin",
        crawl,
        STORY | on_site(login={"basic": HERE}),
        BASIC,
        {"username": "sam", "password": "b"},
    ),
    Case(
        "FormLogin",
        crawl,
        STORY | on_site(login={"form": HERE}),
        FORM,
        {
            "url": "SITE/login2",
            "fields": {"user": "sam", "pw": "a"},
            "css": "#b",
            "logged_out": "h2",
        },
    ),
    # The browser
    Case(
        "Fetch",
        crawl,
        APP | {"fetch": HERE},
        {"render": "always", "capture": PATIENT},
        {"render": "never", "capture": PATIENT | {"width": 900}},
    ),
    Case(
        "Capture",
        crawl,
        CAPTURE,
        PATIENT,
        {
            "scroll": 1,
            "click": "button",
            "before": ["early.js"],
            "after": ["late.js"],
            "block": ["image"],
            "formats": ["mhtml"],
            "width": 900,
            "height": 600,
            "max_requests": 1,
            "max_bytes": 1,
        },
    ),
    Case("Capture", crawl, CAPTURE, PATIENT | {"click": "button"}, {"max_clicks": 1}),
    # What a crawl ends with
    Case(
        "Graph",
        crawl,
        STORY | item(fields={"note": "p"}) | {"graph": HERE},
        {},
        {"schema_org": False, "text": ["note"]},
    ),
    Case(
        "Relation",
        crawl,
        STORY | item(fields=PEOPLE, relations=[HERE]),
        RELATION,
        {"subject": "url", "predicate": "likes", "object": "url"},
    ),
    Case(
        "Event",
        crawl,
        STORY | item(fields=DATED, event=HERE),
        {},
        {"name": "other", "time": "day", "fields": ["day"], "tags": ["a"], "tag_fields": ["title"]},
    ),
    Case(
        "Event", crawl, STORY | item(fields=DATED, event=HERE) | {"crawls": 2}, {}, {"when": "seen"}
    ),
    Case(
        "Export",
        crawl,
        LISTED | {"exports": [HERE]},
        {"item": "it", "to": "out/a.csv"},
        {"to": "out/b.csv", "format": "jsonl", "where": "n = '1'", "options": {"bom": False}},
    ),
    Case(
        "Export",
        crawl,
        STORY | {"items": {"it": TITLE, "other": {"fields": {"n": "p"}}}, "exports": [HERE]},
        {"item": "it", "to": "out/a.csv"},
        {"item": "other"},
    ),
    Case(
        "Export",
        crawl,
        STORY | {"exports": [HERE]},
        {"table": "urls", "to": "out/a.csv"},
        {"table": "pages"},
    ),
    Case(
        "Export",
        crawl,
        LISTED | {"exports": [HERE], "crawls": 2},
        {"item": "it", "to": "out/a.csv"},
        {"rows": "all"},
    ),
    Case(
        "Export",
        crawl,
        LISTED | {"exports": [HERE]},
        {"item": "it", "to": "out/a.csv"},
        {"columns": ["n"]},
    ),
    Case(
        "Export",
        crawl,
        STORY | item(fields={"n": {"css": "li", "many": True}}) | {"exports": [HERE]},
        {"item": "it", "to": "out/a.jsonl", "columns": ["n"]},
        {"join": "+"},
    ),
    Case(
        "CsvOptions",
        crawl,
        STORY
        | item(fields={"=n": "h1"})
        | {"exports": [{"item": "it", "to": "out/a.csv", "columns": ["=n"], "options": HERE}]},
        {},
        {"guard_formulas": False},
    ),
    Case("CsvOptions", crawl, exporting("out/a.csv"), {}, {"delimiter": ";", "bom": False}),
    Case("ParquetOptions", crawl, exporting("out/a.parquet"), {}, {"compression": "gzip"}),
    Case(
        "MarkdownOptions",
        crawl,
        exporting("out/a", "markdown"),
        {},
        {"layout": "parquet", "llms_txt": True},
    ),
    Case("Job", crawl, HERE, STORY | {"crawls": 2}, {"retention": {"crawls": 1}}),
    Case("Retention", crawl, STORY | {"crawls": 2, "retention": HERE}, {}, {"crawls": 1}),
]

READ_IN_ANOTHER_PROCESS = {"Fetch.trust_start"}
# Keys whose effect needs a clock, a service or a history, with the test that shows it.
SHOWN_ELSEWHERE = {
    "Capture.quiet": (
        "jobs/settings/test_settings.py",
        "test_a_capture_waits_for_as_much_quiet_as_it_is_told",
    ),
    "Browser.count": (
        "jobs/settings/test_settings.py",
        "test_two_hosts_share_one_browser_when_the_count_is_one",
    ),
    "Fetch.delay Fetch.per_host": (
        "fetch/test_sharing.py",
        "test_slots_are_used_and_each_keeps_the_gap",
    ),
    "Fetch.http2": (
        "fetch/test_wire.py",
        "test_http2_can_be_turned_off_and_sessions_are_still_resumed",
    ),
    "Fetch.client_cert ClientCert.file ClientCert.key_file ClientCert.passphrase": (
        "fetch/test_wire.py",
        "test_a_client_certificate_goes_to_its_own_origin_alone",
    ),
    "Fetch.recheck": (
        "fetch/remote/test_recheck.py",
        "test_a_small_change_is_caught_and_a_page_that_varies_is_not",
    ),
    "Fetch.via": (
        "fetch/remote/test_crawls.py",
        "test_a_login_on_a_workers_host_stays_with_the_crawl",
    ),
    "Capture.wait_for Capture.patience Capture.timeout": (
        "fetch/browser/test_troubles.py",
        "test_a_hung_page_a_missing_selector_and_a_failing_script_are_told_apart",
    ),
    "Job.browser Browser.recycle_after": (
        "fetch/browser/test_troubles.py",
        "test_a_browser_is_replaced_after_its_share_of_pages",
    ),
    "Browser.endpoints": (
        "fetch/browser/test_endpoints.py",
        "test_two_crawls_wait_for_one_browser_past_a_full_endpoint",
    ),
    "Browser.executable": (
        "fetch/browser/test_choice.py",
        "test_auto_starts_no_browser_for_a_static_site_with_scripts",
    ),
    "Job.schedule Schedule.cron Schedule.timezone": (
        "defs/sensors/test_schedules.py",
        "test_an_applied_job_has_a_schedule_of_its_own_until_it_is_taken_out",
    ),
    "Retention.age": (
        "engine/retention/test_evict.py",
        "test_age_evicts_old_crawls_but_not_the_last_good_one",
    ),
    "Job.checks Checks.max_unreadable Checks.max_removed": (
        "export/dataset/test_bad_nights.py",
        "test_a_job_sets_its_own_limits",
    ),
    "Retention.bodies Retention.tables": (
        "export/dataset/test_bad_nights.py",
        "test_bodies_and_tables_have_their_own_terms",
    ),
    "Job.on_drift": ("export/drift/test_drift.py", "test_a_job_may_ask_for_the_drifted_records"),
    "ItemField.min_fill": (
        "export/drift/test_drift.py",
        "test_a_floor_holds_from_the_first_crawl_and_a_site_may_lower_it",
    ),
    "Job.on_change OnChange.urls": (
        "engine/apply/test_apply.py",
        "test_on_change_decides_what_is_queued_or_already_planned",
    ),
    "OnChange.records": (
        "engine/apply/test_apply.py",
        "test_on_change_decides_the_records_made_so_far",
    ),
    "Item.topic": (
        "extract/topics/test_topics.py",
        "test_a_topic_filters_pages_and_the_parts_of_a_listing",
    ),
    "Frontier.topic": (
        "extract/topics/test_topics.py",
        "test_anchor_text_url_and_linking_page_each_steer",
    ),
    "Documents.chunk_size": ("extract/test_documents.py", "test_chunks_have_the_size_asked_for"),
    "Documents.files": ("extract/files/test_files.py", "test_a_job_can_do_without_files"),
    "Fetch.trust_start": ("app/test_mcp.py", "test_private_addresses_are_refused"),
    "Graph.model": ("export/entities/test_recognition.py", "test_a_real_model_finds_new_names"),
    "NatsOptions.stream NatsOptions.duplicate_window": (
        "export/test_formats.py",
        "test_equal_rows_are_each_sent_once_to_the_named_stream",
    ),
    "NatsOptions.user NatsOptions.password": (
        "export/test_formats.py",
        "test_nats_logs_in_with_a_secret",
    ),
    "Job.alerts Alerts.to Alerts.when": (
        "engine/outbox/test_alerts.py",
        "test_a_price_that_fell_is_told_to_the_jobs_own_destination",
    ),
    "NatsOptions.token": ("export/test_formats.py", "test_nats_failures_name_their_cause"),
    "NatsOptions.timeout": (
        "export/test_formats.py",
        "test_a_silent_nats_server_times_out_and_can_be_stopped",
    ),
}
EXEMPT = {"StepUse.name": "It is only a label, for `after` and for messages."}
