"""The schema is checked as an editor would use it: on YAML as it was written."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor

from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from tests.compat.make_home import command

ROOT = Path(__file__).parents[2]
PUBLISHED = (ROOT / "docs/reference/job.schema.json").read_text()
VALIDATOR = Draft202012Validator(json.loads(PUBLISHED))


class AsAnEditor(SafeConstructor):
    pass


for tag in ("!secret", "tag:yaml.org,2002:timestamp"):
    AsAnEditor.add_constructor(tag, SafeConstructor.construct_scalar)


def read(text):
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = AsAnEditor
    return json.loads(json.dumps(yaml.load(text)))


def complaints(document):
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(document)]


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(VALIDATOR.schema)
    assert command("schema") == PUBLISHED, "python -m docs.generate"


def test_it_accepts_the_examples_and_the_manuals_jobs():
    texts = [path.read_text() for path in ROOT.glob("examples/**/*.yaml")]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        texts += re.findall(r"(?ms)^```yaml[^\n]*\n(.*?)^```", page.read_text())
    keys = VALIDATOR.schema["properties"].keys()
    jobs = [job for job in map(read, texts) if isinstance(job, dict) and job.keys() <= keys]
    assert len(jobs) > 25
    assert [fault for job in jobs for fault in complaints({"name": "job"} | job)] == []


@pytest.mark.parametrize("kind", ["basic", "listing", "news", "product"])
def test_it_accepts_a_new_job(kind, tmp_path):
    command("init", kind, "--to", tmp_path / "job.yaml")
    assert complaints(read((tmp_path / "job.yaml").read_text())) == []


def loads(text, folder):
    (folder / "job.yaml").write_text(text)
    try:
        return bool(load_job(folder / "job.yaml"))
    except InputError:
        return False


@pytest.mark.parametrize(
    ("keys", "is_valid"),
    [
        ("start: https://example.com/", True),
        ("scope:", True),
        ("fetch: {delay: 1s, timeout: 2.5, max_wait: 2 Minutes, max_body: 16MiB}", True),
        ("fetch: {headers: {X-Version: 2}, render: /app/*}", True),
        ("sites: {example.com: {fetch: {headers: {X-Key: !secret acme }}}}", True),
        ("frontier:\n  max_pages: 10,000", True),
        ("follow: a.next", True),
        ("graph: true", True),
        ("items: {a: {each: li, key: t, fields: {t: h1, title: }, event: true}}", True),
        ("items: {a: {fields: {t: {css: h1, transform: lower, default: 0}}, event: seen}}", True),
        ("items: {a: {fields: {t: h1}, pipeline: [clean, {dedupe: {by: t}}]}}", True),
        ("retention: {age: 30d}", True),
        ("strat: [https://example.com/]", False),
        ("folder: /", False),
        ("fetch: {dleay: 1s}", False),
        ("fetch: {delay: soon}", False),
        ("fetch: {max_body: 3s}", False),
        ("fetch: {per_host: 65}", False),
        ("frontier: {order: widest}", False),
        ("follow: [{csss: a}]", False),
        ("items: {a: {fields: {t: {css: h1, typ: url}}}}", False),
        ("items: {a: {fields: {t: h1}, pipeline: [{clean: {nuls: x}}]}}", False),
    ],
)
def test_it_agrees_with_the_loader(keys, is_valid, tmp_path):
    text = f"name: job\n{keys}\n"
    assert loads(text, tmp_path) == is_valid
    assert (complaints(read(text)) == []) == is_valid
