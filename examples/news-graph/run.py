"""Serves two invented news sites on 127.0.0.1, crawls them, and shows and exports their graph."""

import os
import shlex
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
CRAWL = Path(sys.executable).with_name("crawl")
JOB_PORTS = {"herald": 8001, "courier": 8002}
OUT = Path(os.environ.get("CRAWL_HOME") or "crawl-data") / "news-graph"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def crawl(*arguments: str) -> None:
    print(f"\n$ crawl {shlex.join(arguments)}", flush=True)
    if status := subprocess.call([CRAWL, *arguments], env=os.environ | {"no_proxy": "127.0.0.1"}):
        sys.exit(status)


def crawl_site(name: str) -> None:
    """With a copy of its job that names a free port."""
    handler = partial(Quiet, directory=HERE / "sites" / name)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        job, text = OUT / f"{name}.yaml", (HERE / f"{name}.yaml").read_text()
        job.write_text(text.replace(f":{JOB_PORTS[name]}/", f":{site.server_port}/"))
        crawl("run", str(job), "--progress", "none")
        site.shutdown()


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    for name in JOB_PORTS:
        crawl_site(name)
    crawl("entity", "list")
    crawl("entity", "show", "Acme")
    crawl("entity", "export", "--to", str(OUT / "news.graphml"))
