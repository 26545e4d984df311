"""Crawls of other shapes than the manual's, as whole commands against nginx on loopback.

    .venv/bin/python -m benchmarks.shapes paced chain https http2 memory again

paced   200 hosts at a 1 s delay, four levels, beside Scrapy
chain   300 levels of one page, beside Scrapy
https   2,000 hosts over HTTPS that answer after 100 ms, within 1,024 open files
http2   the same, where the hosts offer HTTP/2
memory  the PostgreSQL manual on 18 hosts and on 172: about 20,000 and 200,000 pages
again   extracting a finished crawl of one site again
"""

import argparse
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import trustme

from benchmarks.harness import CommandError, Measurement, hardware, measure
from benchmarks.manual import CRAWL, CRAWLERS, MANUAL, run_crawl
from tests.support.nginx import LOG_WIRE, Served, loopback_hosts, serve_folder

FILLER = "<p>" + "Some words that stand in for an article. " * 12 + "</p>"
ECHO_MODULE = "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def write_tree(folder: Path, children: int, levels: int) -> int:
    """Page n links to its children. Gives the number of pages."""
    pages = sum(children**level for level in range(levels))
    for n in range(pages):
        below = range(n * children + 1, min((n + 1) * children + 1, pages))
        links = "".join(f'<a href="{child}.html">page {child}</a>' for child in below)
        (folder / f"{n}.html").write_text(f"<title>Page {n}</title>{FILLER * 20}{links}")
    return pages


def crawl_with(name: str, server: Served, first: str, pages: int, **fetch: object) -> Measurement:
    with scratch() as folder:
        figures, kept = CRAWLERS[name]([f"{o}/{first}" for o in server.origins], folder, **fetch)
    if kept != pages:
        raise CommandError(f"{name} kept {kept} pages of {pages}")
    return figures


def paced() -> None:
    with scratch() as site:
        pages = 200 * write_tree(site, children=4, levels=4)
        for name in ("crawl", "scrapy"):
            with serve_folder(site, 200) as server:
                figures = crawl_with(name, server, "0.html", pages, delay=1, per_host=1)
            share = pages / figures.wall_seconds / 200
            print(f"{name}: {pages:,} pages, {figures}: {share:.1%} of 200 pages a second")


def chain() -> None:
    with scratch() as site:
        pages = write_tree(site, children=1, levels=300)
        for name in ("crawl", "scrapy"):
            with serve_folder(site) as server:
                figures = crawl_with(name, server, "0.html", pages)
            print(f"{name}: {figures}: {figures.wall_seconds / pages * 1e3:.0f} ms a level")


def https(http2: bool = False) -> None:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with scratch() as site, scratch() as keys:
        pages = 2000 * write_tree(site, children=20, levels=2)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(keys / "ca.pem")
        for host in loopback_hosts(2000):
            authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(keys / host)
        directives = f"""
            ssl_certificate {keys}/$server_addr; ssl_certificate_key {keys}/$server_addr;
            location / {{ echo_sleep 0.1; echo_exec @file; }} location @file {{ }}
            {LOG_WIRE}"""
        with serve_folder(site, 2000, directives, ECHO_MODULE, http2) as server:
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
            try:
                figures = crawl_with("crawl", server, "0.html", pages, ca_file=f"{keys}/ca.pem")
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            is_resumed = {hit.connection: hit.is_resumed for hit in server.wire()}
    print(f"{pages:,} pages, {figures}: {pages / figures.wall_seconds:,.0f} pages a second")
    print(f"{len(is_resumed):,} handshakes, of which {sum(is_resumed.values()):,} resumed")


def http2() -> None:
    https(http2=True)


def memory() -> None:
    a_host = sum(1 for _ in MANUAL.glob("*.html"))
    for hosts in (18, 172):
        with serve_folder(MANUAL, hosts) as server:
            figures = crawl_with("crawl", server, "index.html", hosts * a_host)
        print(f"{hosts * a_host:,} pages: {figures}")


def again() -> None:
    with scratch() as site, scratch() as folder:
        for copy in range(20):
            (site / str(copy)).symlink_to(MANUAL)
        with serve_folder(site) as server:
            seeds = [f"{server.origins[0]}/{copy}/index.html" for copy in range(20)]
            _, pages = run_crawl(seeds, folder)
        command = [CRAWL, "extract", "job.yaml"]
        figures = measure(command, cwd=folder, env={"CRAWL_HOME": str(folder / "home")})
    busy = figures.cpu_seconds / figures.wall_seconds
    print(f"{pages:,} pages of one host, {figures}: {busy:.2f} cores busy")


SHAPES = {shape.__name__: shape for shape in (paced, chain, https, http2, memory, again)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shapes", nargs="+", choices=SHAPES)
    for name in parser.parse_args().shapes:
        print(f"{name}; {hardware()}", flush=True)
        SHAPES[name]()


if __name__ == "__main__":
    main()
