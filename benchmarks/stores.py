"""One crawl in an embedded home and on PostgreSQL and S3, then checkpoints between the two.

    python -m benchmarks.stores [--pages 5000]

The servers run on this machine, so the figures hold their work but no network's latency.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import hardware, measure
from tests.support import services
from tests.support.crawler import CRAWL, Crawler, page
from tests.support.server import Hit, Site
from tests.support.storage import heavy

BRANCHES = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=5_000)
    pages = parser.parse_args().pages

    def answer(hit: Hit) -> str | None:
        if not hit.path[1:].isdecimal():
            return None
        first = BRANCHES * int(hit.path[1:]) + 1
        children = (f"/{child}" for child in range(first, min(first + BRANCHES, pages)))
        return page(*children) + heavy(hit.path, 5_000)

    def servers() -> dict[str, str]:
        return services.postgres().fresh() | services.s3().fresh()

    print(hardware())
    with tempfile.TemporaryDirectory() as name, Site(fallback=answer) as site:
        folder = Path(name)
        keys = {"frontier": {"max_pages": pages}, "fetch": {"per_host": 8}}
        job = Crawler(folder).job_file(site.url("/0"), **keys)
        embedded = {"CRAWL_HOME": f"{name}/embedded"}
        remote = {"CRAWL_HOME": f"{name}/remote"} | servers()
        moved = {"CRAWL_HOME": f"{name}/moved"} | servers()
        count = ["sql", "--format", "csv", "SELECT count(*) FROM pages WHERE status = 200"]
        steps = {
            "run, embedded": (embedded, ["run", job]),
            "run, PostgreSQL and S3": (remote, ["run", job]),
            "sql, embedded": (embedded, count),
            "sql, PostgreSQL and S3": (remote, count),
            "first checkpoint": (embedded, ["checkpoint", "create", folder / "copies"]),
            "second checkpoint": (embedded, ["checkpoint", "create", folder / "copies"]),
            "restore to PostgreSQL and S3": (moved, ["checkpoint", "restore", folder / "copies"]),
            "sql, restored": (moved, count),
            "verify --deep": (moved, ["verify", "--deep"]),
        }
        for _ in range(2):  # a new SeaweedFS stalls on the first write to its second bucket
            bucket = services.s3().bucket().removeprefix("s3://")
            services.s3().client().put_object(Bucket=bucket, Key="warm", Body=bytes(2**16))
        for step, (env, words) in steps.items():
            taken = measure([CRAWL, *words], env=env)
            said = "" if words[0] == "run" else taken.output.strip().splitlines()[-1]
            if words == count and said != str(pages):
                raise SystemExit(f"{step} found {said} pages of {pages}.")
            print(
                f"{step:30}{taken.wall_seconds:6.1f} s{taken.cpu_seconds:6.1f} CPU s"
                f"{taken.peak_bytes / 2**20:6.0f} MiB  {said}"
            )


if __name__ == "__main__":
    main()
