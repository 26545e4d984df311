"""One crawl by each crawler, as a whole command.

No delay, four requests to a host at once, robots.txt obeyed, and two fields from each page.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import CommandError, Measurement, measure

ROOT = Path(__file__).resolve().parent.parent
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
CRAWL = Path(sys.executable).with_name("crawl")
PEER_PYTHON = ROOT / ".venv-bench/bin/python"
PER_HOST = 4
DIRECT = {"no_proxy": "*", "NO_PROXY": "*"}
JOB = """\
name: manual
start: {seeds}
frontier: {{max_pages: 10000000, max_depth: 1000}}
fetch: {fetch}
items:
  page:
    fields:
      title: {{css: title}}
      next: {{css: "link[rel=next]", attr: href}}
exports:
  - {{item: page, format: jsonl, to: records.jsonl}}
"""
COUNTS = """
select (select count(*) from pages where status = 200) as pages, count(title) as records
from manual.page
"""

# The figures, and the number of pages that the crawler has to show for them.
Result = tuple[Measurement, int]


def run_crawl(
    seeds: list[str], folder: Path, command: Path = CRAWL, documents: bool = False, **fetch: object
) -> Result:
    settings = json.dumps({"delay": 0, "per_host": PER_HOST, **fetch})
    job = JOB.format(seeds=json.dumps(seeds), fetch=settings)
    (folder / "job.yaml").write_text(job + "documents: true\n" * documents)
    env = {"CRAWL_HOME": str(folder / "home"), **DIRECT}
    if command != CRAWL:
        env["PYTHONPATH"] = ""  # or an earlier release could import this one
    figures = measure([command, "run", "job.yaml"], cwd=folder, env=env)
    answer = subprocess.run(
        [command, "sql", COUNTS, "--format", "json"], env=env, stdout=subprocess.PIPE, check=True
    )
    (counts,) = json.loads(answer.stdout)
    counts["exported"] = titled_records(folder / "records.jsonl")
    if len(set(counts.values())) != 1:
        raise CommandError(f"the crawl's own counts differ: {counts}")
    return figures, counts["records"]


def python_peer(script: str) -> Callable[..., Result]:
    def run(
        seeds: list[str],
        folder: Path,
        delay: float = 0,
        per_host: int = PER_HOST,
        documents: bool = False,
    ) -> Result:
        command = [PEER_PYTHON, ROOT / "benchmarks/peers" / script, "records.jsonl", str(per_host)]
        env = {"DELAY_SECONDS": str(delay), "WITH_DOCUMENTS": "1" * documents}
        figures = measure([*command, *seeds], cwd=folder, env=DIRECT | env)
        return figures, titled_records(folder / "records.jsonl")

    return run


def run_wget2(seeds: list[str], folder: Path) -> Result:
    threads = min(100, PER_HOST * len(seeds))
    options = ["-r", "-l", "0", "-q", "--no-proxy", f"--max-threads={threads}"]
    # Status 8 is for a broken link, and the manual has one.
    figures = measure(["wget2", *options, *seeds], cwd=folder, good_exits=(0, 8))
    return figures, sum(1 for _ in folder.rglob("*.html"))


def titled_records(path: Path) -> int:
    with path.open() as lines:
        return sum(bool(json.loads(line)["title"]) for line in lines)


CRAWLERS: dict[str, Callable[..., Result]] = {
    "crawl": run_crawl,
    "scrapy": python_peer("run_scrapy.py"),
    "crawlee": python_peer("run_crawlee.py"),
    "crawl4ai": python_peer("run_crawl4ai.py"),
    "wget2": run_wget2,
}
