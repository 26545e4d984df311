"""Watches the invented shop for five nights, through a redesign, and prints the price history."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from shop import Shop

HERE = Path(__file__).resolve().parent
CRAWL = Path(sys.executable).with_name("crawl")
DRIFTED = 3  # the exit status of a crawl whose data check failed
HISTORY = """
    select key as sku, fields->>'name' as name, (fields->>'price')::decimal(9, 2) as price,
        lag(price) over (partition by key order by time) as was, tags, time
    from events where job = 'price-watch' order by key, time"""


def main() -> None:
    # A home of its own, since the story starts from no history.
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp(prefix="price-watch-"))
    home = folder.resolve() / "home"
    if home.exists():
        sys.exit(f"{home} exists already. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("CRAWL_")}
    env |= {"CRAWL_HOME": str(home), "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}

    def crawl(title: str, *arguments: str, exits: int = 0) -> None:
        print(f"\n== {title}", flush=True)
        quiet = [] if arguments[0] == "sql" else ["--progress", "none"]
        if (status := subprocess.call([CRAWL, *arguments, *quiet], env=env, cwd=folder)) != exits:
            sys.exit(f"crawl {arguments[0]} exited with {status}, where {exits} was expected.")

    with Shop() as shop:
        for name in ("job.yaml", "job-repaired.yaml"):
            text = (HERE / name).read_text().replace(":8000/", f":{shop.server_port}/")
            (folder / name).write_text(text)
        nights = ["the first prices", "nothing has changed", "two prices have moved"]
        for shop.night, title in enumerate(nights, 1):
            crawl(f"Night {shop.night}: {title}", "run", "job.yaml")
        shop.night = 4
        crawl("Night 4: a redesign hides the prices", "run", "job.yaml", exits=DRIFTED)
        before = shop.requests
        crawl("The repair, from the archive", "extract", "job-repaired.yaml")
        print(f"The repair made {shop.requests - before} requests.")
        shop.night = 5
        crawl("Night 5: the sale has ended", "run", "job-repaired.yaml")
        shop.shutdown()
    crawl("The price history", "sql", HISTORY)
    print(f"\nIt is also in {folder / 'out/price-history.csv'}. To look around: CRAWL_HOME={home}")


if __name__ == "__main__":
    main()
