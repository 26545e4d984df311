"""The wheel, in an environment that has neither the checkout nor any extra."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
import venv
import zipfile
from contextlib import closing
from importlib.metadata import distribution
from importlib.util import cache_from_source
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.support import crawler as crawling
from tests.support.crawler import Crawler, page
from tests.support.reading import ARTICLE
from tests.support.unattended import Up, eventually, free_ports

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def needed_distributions():
    """What the project's `dependencies` lead to, as they are installed here."""
    found, seen, waiting = {}, set(), [Requirement(text) for text in PROJECT["dependencies"]]
    while waiting:
        need = waiting.pop()
        installed = distribution(need.name)
        found[installed.name] = installed
        for extra in ("", *need.extras):
            if (installed.name, extra) not in seen:
                seen.add((installed.name, extra))
                needs = map(Requirement, installed.requires or ())
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return found.values()


def link_dependencies(target):
    """Links stand in for a download, and bring the compiled files along."""
    for one in needed_distributions():
        source, names = Path(one.locate_file("")), {str(file) for file in one.files}
        names |= {cache_from_source(name) for name in names if name.endswith(".py")}
        for name in names:
            if (
                not name.startswith("..")
                and (source / name).exists()
                and not (target / name).exists()
            ):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).symlink_to(source / name)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    return built


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", wheel], check=True)
    link_dependencies(next(folder.glob("lib/python*/site-packages")))
    return folder


@pytest.fixture
def installed(environment, tmp_path, monkeypatch):
    monkeypatch.setattr(crawling, "CRAWL", str(environment / "bin/crawl"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PATH", os.defpath)
    with closing(Crawler(tmp_path)) as made:
        yield made


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = {
        str(path.relative_to(ROOT))
        for path in (ROOT / "crawl_assets").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    settings = ("dagster.yaml", "deploy/dagster.yaml")
    assert held == files | {f"crawl_assets/{name}" for name in settings}


def test_it_crawls_queries_and_serves_from_any_folder(installed, serve):
    # A project of the user's may well have modules of these names.
    for name in ("resources", "sensors"):
        (installed.folder / f"{name}.py").write_text("raise SystemExit('not the package')")
    site = serve({"/": page("/a", title="First"), "/a": page(title="Second")})
    items = {"page": {"fields": {"title": "h1"}}}
    exports = [{"item": "page", "to": "a.xlsx"}]
    job = installed.job_file(site.url("/"), items=items, search=True, exports=exports)
    installed.cli("run", job)
    query = "SELECT title FROM test.page ORDER BY 1"
    assert installed.cli("sql", query, "--format", "csv").stdout == "title\nFirst\nSecond\n"
    assert "<style>" in installed.cli("report", "--to", "-").stdout

    installed.cli("apply", job)
    up = Up(installed).start()
    crawl = up.post("", job="test")["crawl"]
    assert up.reaching(f"/{crawl}", "done")["records"]
    assert up.api.get("/sign-in").is_success
    assert up.api.get(f"http://127.0.0.1:{up.port}/").is_success
    assets = "{ assetNodes { assetKey { path } } }"
    assert {"assetKey": {"path": ["exports"]}} in eventually(lambda: up.graphql(assets))


@pytest.mark.parametrize("files", [["resources.py", "sensors.py"], ["resources/own.py"]])
def test_a_project_keeps_its_own_resources_and_sensors(files, installed, environment, serve):
    for name in files:
        (installed.folder / name).parent.mkdir(exist_ok=True)
        (installed.folder / name).write_text("MINE = True")
    modules = [name.removesuffix(".py").replace("/", ".") for name in files]
    script = f"""
import sys, crawl_assets, {", ".join(modules)}
assert {" and ".join(f"{module}.MINE" for module in modules)}
crawl_assets.dagster_definitions().get_repository_def()
print(crawl_assets.run(sys.argv[1]).table("documents")["title"][0])
"""
    site = serve({"/": ARTICLE})
    command = [
        environment / "bin/python",
        "-c",
        script,
        installed.job_file(site.url(), documents=True),
    ]
    printed = subprocess.check_output(command, cwd=installed.folder, env=installed.env, text=True)
    assert f"<h1>{printed.strip()}</h1>" in ARTICLE


def packages_of(extra):
    for need in map(Requirement, EXTRAS[extra]):
        if need.name == PROJECT["name"]:
            yield from (package for inner in need.extras for package in packages_of(inner))
        else:
            yield str(need)


UP = ["up", "--port", "{port}", "--api-port", "{api_port}"]
# For each extra: a job's keys, the variables, and the command if it is not `crawl run`.
USES = {
    "browser": ({"fetch": {"render": "always"}}, {}, None),
    "ner": ({"graph": {"model": "some/model"}}, {}, None),
    "nats": ({"exports": [{"table": "pages", "to": "nats://{closed}/pages"}]}, {}, None),
    "postgres": ({}, {"CRAWL_LEDGER_URL": "postgresql://{closed}/crawl"}, None),
    "s3": ({"exports": [{"table": "pages", "to": "s3://bucket/pages.csv"}]}, {}, None),
    "gcs": ({}, {"CRAWL_LAKE_URL": "gs://bucket/lake"}, None),
    "github": ({}, {"CRAWL_GITHUB_CLIENT_ID": "a", "CRAWL_GITHUB_CLIENT_SECRET": "b"}, UP),
    "mcp": ({}, {}, ["mcp"]),
    "fleet": (
        {},
        {
            "CRAWL_LEDGER_URL": "postgresql://{closed}/crawl",
            "CRAWL_LAKE_URL": "lake",
            "CRAWL_BROKER_URL": "redis://{closed}/0",
            "CRAWL_SECRET_KEY_FILE": "secret.key",
        },
        ["up", "--role", "worker"],
    ),
}


# No command needs `ocr`: without it, a scan's row says why it gave no document.
# Nor `kubernetes`, whose launcher only the chart's own daemon loads.
@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"dev", "ocr", "kubernetes"}))
def test_a_missing_extra_names_its_command_before_any_work(extra, installed, environment, serve):
    site, (closed, port, api_port) = serve({"/": page()}), free_ports(3)
    keys, variables, words = USES[extra]

    def filled(text):
        return text.replace("{closed}", f"127.0.0.1:{closed}")

    job = installed.job_file(site.url("/"), **keys)
    job.write_text(filled(job.read_text()))
    arguments = [word.format(port=port, api_port=api_port) for word in words or ()] or ["run", job]
    env = installed.env | {name: filled(value) for name, value in variables.items()}
    message = installed.cli(*arguments, env=env, exits=2).stderr
    command = shlex.split(re.search(f"`{extra}` extra. Run: (.*)", message)[1])
    assert command[:4] == [str(environment / "bin/python"), "-m", "pip", "install"]
    assert set(command[4:]) == set(packages_of(extra))
    assert site.hits == []
    assert not list(installed.home.glob("lake/crawl=test*"))
