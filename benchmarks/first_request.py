"""The time from `crawl run` to its first request.

python -m benchmarks.first_request [--rounds 9] [OTHER/bin/crawl ...]

Other installations take turns with this one, so that a change in load falls on all alike.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import hardware
from tests.support.crawler import CRAWL
from tests.support.server import Site


def first_request(command: str, home: Path, site: Site) -> float:
    job = home.with_suffix(".yaml")
    job.write_text(f"{{name: one, start: ['{site.url()}'], documents: true, fetch: {{delay: 0}}}}")
    env, seen, began = os.environ | {"CRAWL_HOME": str(home)}, len(site.hits), time.time()
    subprocess.run([command, "run", job], env=env, cwd=home.parent, check=True, capture_output=True)
    return site.hits[seen].started - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("others", nargs="*", type=os.path.abspath)
    options = parser.parse_args()
    commands, homes = [CRAWL, *options.others], ("a new home", "a used home")
    times: dict[tuple[str, str], list[float]] = {(h, c): [] for h in homes for c in commands}
    with Site({"/": "<h1>Page</h1><p>It has a few words.</p>"}) as site:
        for _ in range(options.rounds):
            for command in commands:
                with tempfile.TemporaryDirectory() as folder:
                    for home in homes:
                        times[home, command].append(first_request(command, Path(folder, "h"), site))
    print(hardware())
    for (home, command), seconds in times.items():
        print(f"{home}, {command}: median {median(seconds):.2f} s, least {min(seconds):.2f} s")


if __name__ == "__main__":
    main()
