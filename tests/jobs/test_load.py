import re
from pathlib import Path

import duckdb
import pytest

from crawl_assets.errors import InputError
from crawl_assets.jobs.load import job_for_urls, load_job
from crawl_assets.jobs.model import Fetch, Job
from crawl_assets.jobs.names import RESERVED_NAMES
from crawl_assets.jobs.shape import alternatives, is_section, keys_of
from crawl_assets.jobs.show import show_job
from crawl_assets.jobs.values import SecretRef

MANUAL = (Path(__file__).parents[2] / "docs/reference/job.md").read_text()
CLEAN = """\
name: news
start:
  - "https://a.example/"
fetch:
  user_agent: "bot/1.0"
  headers:
    X-A: "one"
"""
FULL = """\
name: my-news
start: a.example
start_file: seeds.txt
frontier: {max_pages: null, order: priority, priority: {"*.pdf": -1.5}}
fetch: {delay: 0.25, max_body: 1.5MB, headers: {Accept-Language: no, X-N: 007, X-Q: '“a”'}}
follow: [{css: a.next, pagination: true}]
sites:
  Bücher.example:
    fetch: {per_host: 2, headers: {accept-language: de, X-Key: !secret acme}}
    login: {basic: {username: on, password: 1.10}}
    items: {article: {fields: {published: time}}}
items:
  article:
    template: article
    fields:
      author: {css: .by, many: false}
      words: {json: $.n, type: integer, default: 0}
exports: [{item: article, format: csv, to: "out/{date}.csv"}]
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "seeds.txt").touch()

    def load(content):
        path = tmp_path / "job.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_job(path)

    return load


@pytest.fixture
def errors(load, tmp_path):
    def errors(content):
        with pytest.raises(InputError) as refusal:
            load(content)
        return str(refusal.value).replace(f"{tmp_path}/job.yaml:", "").splitlines()

    return errors


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        f"# café\n{CLEAN}".encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace(" ", "\xa0"),
        re.sub('"(.*)"', r"“\1”", CLEAN),
        CLEAN.replace(":\n  - ", ": "),
        CLEAN + "scope:\nsites:\nexports:\n",
        f"---\n{CLEAN}---\n",
        f"```yaml\n{CLEAN}```\n",
    ],
    ids=range(13),
)
def test_a_file_as_people_save_it_gives_the_same_job(load, saved):
    assert load(saved).model_dump() == load(CLEAN).model_dump()


def test_values_are_read_as_their_key_expects(load, tmp_path):
    job = load(FULL)
    assert (job.start, job.folder) == (["https://a.example/"], str(tmp_path))
    assert job.fetch.headers == {"Accept-Language": "no", "X-N": "007", "X-Q": "“a”"}
    basic = job.sites["xn--bcher-kva.example"].login.basic
    assert (basic.username, basic.password) == ("on", "1.10")
    other = load("name: a\ndocuments: yes\nfrontier:\n  max_pages: 20,000\n  order: Depth")
    assert (other.documents, other.frontier.max_pages) == (True, 20_000)
    assert other.frontier.order == "depth"


def test_a_site_overrides_only_what_it_names(load):
    fetch = load(FULL).fetch_for("xn--bcher-kva.example")
    assert (fetch.delay, fetch.per_host) == (0.25, 2)
    assert fetch.headers["X-Key"] == SecretRef(secret="acme")
    assert fetch.headers["accept-language"] == "de" and "Accept-Language" not in fetch.headers


def test_anchors_and_merges_work(load):
    sites = "a.example: {fetch: &slow {delay: 5s}}, b.example: {fetch: {<<: *slow, retries: 0}}"
    fetch = load(f"name: a\nsites: {{{sites}}}").fetch_for("b.example")
    assert (fetch.delay, fetch.retries) == (5, 0)


def test_a_stored_job_loads_after_its_files_are_gone(load, tmp_path):
    job = load(FULL)
    (tmp_path / "seeds.txt").unlink()
    stored = Job.model_validate_json(job.to_json())
    assert stored == job
    assert stored.fetch_for("xn--bcher-kva.example").delay == 0.25


def test_a_shown_job_loads_back_the_same(load):
    job = load(FULL.replace("password: 1.10", "password: !secret pin"))
    text = show_job(job)
    for line in ("delay: 250ms", "max_body: 1500kB", "X-Key: !secret acme", "max_depth: 10"):
        assert line in text
    again = load(text)
    assert again.model_dump() == job.model_dump()
    assert again.to_json().count("max_wait") == 1
    assert show_job(again) == text


def test_every_error_is_reported_at_once_with_its_line(errors, tmp_path):
    text = """\
nmae: news
start_file: gone.csv
delay: 1s
frontier:
  order: bredth
  max_depth: 1
  max_depth: 2
items:
  article: {key: titel, fields: {title: h1}}
exports:
  - {item: artcle, format: csv, to: a.csv}
"""
    assert errors(text) == [
        "1: nmae: unknown key; did you mean 'name'?",
        f"2: start_file: {tmp_path}/gone.csv does not exist; "
        "paths start from the job file's folder",
        "3: delay: unknown key; it belongs under fetch",
        "5: frontier.order: 'bredth' is not a choice; did you mean 'breadth'?",
        "7: frontier.max_depth: is given twice, first on line 6; keep one",
        "9: items.article.key: no field is named 'titel'; did you mean 'title'?",
        "11: exports[0].item: no item is named 'artcle'; did you mean 'article'?",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("folder: /", "folder: unknown key"),
        ("start: ftp://a.example", "start[0]: "),
        ("start_file: .", "is a folder"),
        ("start_file: !secret a", "cannot be a !secret"),
        ("start_file: !env A", "is not a tag"),
        ("start_file: #a", "has no value"),
        ("scope: {domains: '*.a.example'}", "includes its subdomains"),
        ("scope: {include: news/*}", "can never match"),
        ("scope: {exclude: [*.pdf]}", "straight quotes"),
        ("start_file: “a #1.csv”", "curly quote"),
        ("fetch: {delay: }", "has no value"),
        ("scope: [a]", "must be keys with values"),
        ("frontier: {priority: {news: 1}}", "can never match"),
        ("frontier: {max_pages: true}", "must be a whole number"),
        ("frontier: {max_pages: 10.000}", "ambiguous"),
        ("fetch: {delay: soon}", "is not a duration"),
        ("fetch: {delay: -1}", "greater than or equal to 0"),
        ("fetch: {max_body: 1e999}", "is not a size"),
        ("fetch: {headers: {Content-Length: 1}}", "set by the crawler"),
        ("fetch: {headers: {X A: 1}}", "not a header name"),
        ('fetch: {headers: {A: "1\\r\\nB: 2"}}', "line break"),
        ("fetch: {headers: {A: 1, a: 2}}", "the same as 'A'"),
        ("fetch: {headers: {A: [1]}}", "must be text"),
        ("fetch: {user_agent: ''}", "crawler's name"),
        ("fetch: {proxy: 'socks4://u:hunter2@p.example'}", "socks5 or socks5h URL"),
        ("start: [https://me:hunter2@a.example/]", "cannot hold credentials"),
        ("exports: [{table: urls, to: a.csv}, {table: pages, to: a.csv}]", "an earlier export"),
        ("fetch: {allow_addresses: intranet}", "not an address"),
        ("fetch: {ca_file: ca.pem}", "does not exist"),
        ("sites: {'a.example:80': }", "no path or port"),
        ("sites: {a.example: , A.example: }", "the same as"),
        ("sites: {a.example: {fetch: {allow_addresses: []}}}", "whole job"),
        ("sites: {a.example: {login: {logout: /out}}}", "exactly one"),
        ("sites: {a.example: {login: {basic: 'u:hunter2'}}}", "must be keys"),
        ("sites: {a.example: {login: {cookies: c.txt}}}", "does not exist"),
        ("sites: {a.example: {items: {a: }}}", "no item is named 'a'"),
        ("start: [a.example", "not valid YAML"),
        ("start: &a [*a]", "names no anchor"),
        ("start: " + "[" * 500, "nested more than 32"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_value_is_named_once(errors, line, cause):
    (message,) = errors(f"name: a\n{line}")
    assert message.startswith("2: ") and cause in message
    assert "hunter2" not in message


def test_oversized_and_foreign_files_are_refused(errors):
    bomb = "a0: &a0 [x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)
    )
    assert "over 100,000 values" in errors(bomb)[0]
    assert "at most 2 MiB" in errors("#" * 3_000_000)[0]
    assert "is empty" in errors("# nothing")[0]
    assert "is not a job" in errors("https://a.example/")[0]
    assert "second document" in errors("name: a\n---\nname: b")[0]
    assert "control character" in errors(bytes(range(256)))[0]
    assert "not UTF-8" in errors("name: a\nstart: a.example/é".encode("cp1252"))[0]
    assert errors("name: a\nfetch:\n  delay: 1\n\tretries: 1")[0].startswith("4: is indented")


@pytest.mark.parametrize("name", ["Select", "main", "pg-catalog", "1st", "a b", "a" * 64])
def test_a_name_that_cannot_be_a_schema_is_refused(errors, name):
    assert errors(f"name: {name}")[0].startswith("1: name: ")


def test_every_keyword_that_is_allowed_works_as_a_schema():
    with duckdb.connect() as database:
        keywords = {row[0] for row in database.sql("from duckdb_keywords()").fetchall()}
        for word in keywords - RESERVED_NAMES:
            database.execute(f'create schema "{word}"; create view "{word}".item as select 1')
            assert database.sql(f"select * from {word}.item").fetchall() == [(1,)]


def test_bare_urls_stay_in_their_folders_unless_all_are_whole_sites():
    job = job_for_urls(["http://www.a.example/docs/intro.html?x=/y", "b.example"])
    assert (job.name, job.documents, job.folder) == ("a_example", True, str(Path.cwd()))
    assert job.scope.seed_folders
    assert not job_for_urls(["b.example", "http://a.example/?x=/y"]).scope.seed_folders


def test_any_host_gives_a_name_and_a_bad_url_an_error():
    assert job_for_urls(["127.0.0.1:8000"]).name == "site_127_0_0_1"
    assert job_for_urls(["http://select/"]).name == "site_select"
    assert job_for_urls(["http://[::1]/a/"]).name == "site_1"
    with pytest.raises(InputError, match=r"(?s)ftp://a.*not a url"):
        job_for_urls(["ftp://a", "not a url"])


def model_keys(model, prefix=""):
    for key, annotation in keys_of(model).items():
        assert model.model_fields[key].description
        yield prefix + key
        kinds = alternatives(annotation)
        if key == "sites":
            yield from model_keys(kinds[0].__args__[1], "sites.HOST.")
        elif is_section(kinds[0]) and not (prefix and kinds[0] is Fetch):
            yield from model_keys(kinds[0], f"{prefix}{key}.")


def test_the_manual_lists_the_keys_and_their_defaults(load):
    listed = re.findall(r"(?m)^\| `([\w.]+)` \| .*? \| (.*?) \|", MANUAL)
    first = dict(reversed(listed))  # a nested section may have a key of the same name
    rows = {key: first[key] for key in model_keys(Job)}
    for key, default in rows.items():
        if default.startswith("`") and not key.startswith(("sites.", "schedule.")):
            text = default.strip("`")
            for part in reversed(key.split(".")):
                text = f"{part}: {{{text}}}" if ": " in text else f"{part}: {text}"
            # Any key of these sections turns the section on.
            section, _, inner = key.partition(".")
            is_switch = inner and section in ("graph", "documents")
            plain = load(f"name: a\n{section}: {{}}" if is_switch else "name: a")
            assert load(f"name: a\n{text}").model_dump() == plain.model_dump(), key
    zone = load("name: a\nschedule: {cron: 0 4 * * *}").schedule.timezone
    assert rows["schedule.timezone"] == f"`{zone}`"
