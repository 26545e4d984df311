"""Serves the demo site on 127.0.0.1, crawls it and prints the records."""

import argparse
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CRAWL = Path(sys.executable).with_name("crawl")
JOB_PORT = 8000
LAST_CRAWL = "crawl = (select max(crawl) from crawls where job = 'demo')"
QUERIES = {
    "Articles": "select title, desk, published::date as published, tags "
    f"from demo.article where {LAST_CRAWL} order by published desc",
    "Products": "select sku, name, price::decimal(9, 2) as price, price_currency, stock "
    f"from demo.product where {LAST_CRAWL} order by sku",
    "What was skipped, and why": "select url, reason "
    f"from urls where {LAST_CRAWL} and outcome <> 'fetched' order by url",
    "The redirect and the broken link": "select url, status "
    f"from pages where {LAST_CRAWL} and status <> 200 order by status",
}


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(port: int) -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=HERE / "site"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def crawl(*arguments: str | Path) -> None:
    env = os.environ | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
    if status := subprocess.call([CRAWL, *arguments], env=env):
        sys.exit(status)


def demo() -> None:
    # The job's copy names the free port. Its export lands beside it, under out/.
    job = Path(os.environ.get("CRAWL_HOME") or "crawl-data") / "demo" / "job.yaml"
    job.parent.mkdir(parents=True, exist_ok=True)
    with serve(0) as server:
        text = (HERE / "job.yaml").read_text()
        job.write_text(text.replace(f":{JOB_PORT}/", f":{server.server_port}/"))
        crawl("run", job)
        server.shutdown()
    for title, query in QUERIES.items():
        print(f"\n{title}", flush=True)
        crawl("sql", query)
    print(f"\nThe products are also in {max(job.parent.glob('out/products-*.csv'))}")
    print("To see the crawl in Dagster: .venv/bin/crawl up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", action="store_true", help=f"only serve, on port {JOB_PORT}")
    if not parser.parse_args().serve:
        return demo()
    try:
        serve(JOB_PORT)
    except OSError as error:
        sys.exit(f"Cannot serve on port {JOB_PORT}: {error.strerror}")
    print(f"Serving http://127.0.0.1:{JOB_PORT}/ until Ctrl-C", flush=True)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
    return None


if __name__ == "__main__":
    main()
