"""Speed and memory beside other crawlers, as whole commands against nginx on loopback.

    make setup bench-setup
    .venv/bin/python -m benchmarks.speed [--release PATH/TO/crawl] [--rounds N] [WORK ...]

wide       Debian's PostgreSQL manual on 64 hosts, beside Scrapy and wget2, which only downloads
narrow     the same on 8 hosts, also beside Crawlee
memory     the same on 18 hosts and on 172: about 20,000 and 200,000 pages
documents  the same on 2 hosts as Markdown, beside Scrapy with trafilatura, and Crawl4AI
chain      300 levels of one page, beside Scrapy
paced      200 hosts at a 1 s delay, four levels, beside Scrapy
https      2,000 hosts over HTTPS that answer after 100 ms, within 1,024 open files
http2      the same, where the hosts offer HTTP/2
again      extracting a finished crawl of one site again
"""

import argparse
import re
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean

import trustme

from benchmarks.harness import CommandError, Measurement, hardware, measure
from benchmarks.manual import CRAWL, CRAWLERS, MANUAL, PEER_PYTHON, run_crawl
from tests.support.nginx import LOG_WIRE, Served, loopback_hosts, serve_folder

FILLER = "<p>" + "Some words that stand in for an article. " * 12 + "</p>"
XML_DECLARATION = re.compile(rb"\A<\?xml[^>]*>\s*")
ECHO_MODULE = "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;"
ROUNDS = 1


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


def crawl_with(name: str, server: Served, first: str, pages: int, **job: object) -> Measurement:
    with scratch() as folder:
        figures, kept = CRAWLERS[name]([f"{o}/{first}" for o in server.origins], folder, **job)
    served = {(h, t) for h, status, t in server.requests() if status == 200 and t.endswith(".html")}
    if not kept == len(served) == pages:
        raise CommandError(f"{name} was sent {len(served)} pages of {pages}, and kept {kept}")
    print(f"  {name}: {pages:,} pages, {figures}, {pages / figures.wall_seconds:,.1f} a second")
    return figures


def mean_of(runs: list[Measurement]) -> Measurement:
    wall, cpu = fmean(run.wall_seconds for run in runs), fmean(run.cpu_seconds for run in runs)
    return Measurement(wall, cpu, round(fmean(run.peak_bytes for run in runs)), "")


def compare(
    names: str, site: Path, hosts: int, first: str = "index.html", **job: object
) -> list[Measurement]:
    """The first is ours. Each has a server of its own, whose log must show every page."""
    pages = hosts * sum(1 for _ in site.glob("*.html"))
    runs: dict[str, list[Measurement]] = {name: [] for name in names.split() if name in CRAWLERS}
    for turn in range(ROUNDS):
        # In both orders, or a machine that is getting quicker would favour the last.
        for name in reversed(runs) if turn % 2 else runs:
            with serve_folder(site, hosts) as server:
                runs[name].append(crawl_with(name, server, first, pages, **job))
    results = {name: mean_of(own) for name, own in runs.items()}
    ours = results["crawl"]
    for name, peer in list(results.items())[1:]:
        print(
            f"  against {name}: {peer.wall_seconds / ours.wall_seconds:.2f}x the speed, "
            f"{peer.cpu_seconds / ours.cpu_seconds:.2f}x less CPU, "
            f"{ours.peak_bytes / max(peer.peak_bytes, 1):.2f}x the memory"
        )
    return list(results.values())


def wide() -> None:
    compare("crawl release scrapy wget2", MANUAL, 64)


def narrow() -> None:
    compare("crawl release scrapy crawlee wget2", MANUAL, 8)


def memory() -> None:
    (small,), (large,) = (compare("crawl", MANUAL, hosts) for hosts in (18, 172))
    print(f"  it grows by {large.peak_bytes / small.peak_bytes - 1:.0%}")


def documents() -> None:
    with scratch() as site:
        # Crawl4AI cannot parse a page whose XML declaration names an encoding.
        for page in MANUAL.glob("*.html"):
            (site / page.name).write_bytes(XML_DECLARATION.sub(b"", page.read_bytes()))
        compare("crawl scrapy crawl4ai", site, 2, documents=True)


def chain() -> None:
    with scratch() as site:
        write_tree(site, children=1, levels=300)
        compare("crawl release scrapy", site, 1, "0.html")


def paced() -> None:
    with scratch() as site:
        seconds = write_tree(site, children=4, levels=4)
        results = compare("crawl scrapy", site, 200, "0.html", delay=1, per_host=1)
    print("  of the limit:", ", ".join(f"{seconds / one.wall_seconds:.1%}" for one in results))


def https(http2: bool = False, hosts: int = 2000) -> None:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with scratch() as site, scratch() as keys:
        pages = hosts * write_tree(site, children=20, levels=2)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(keys / "ca.pem")
        for host in loopback_hosts(hosts):
            authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(keys / host)
        directives = f"""
            ssl_certificate {keys}/$server_addr; ssl_certificate_key {keys}/$server_addr;
            location / {{ echo_sleep 0.1; echo_exec @file; }} location @file {{ }}
            {LOG_WIRE} access_log access.log brief;"""
        for name in filter(CRAWLERS.__contains__, ["crawl"] if http2 else ["crawl", "release"]):
            with serve_folder(site, hosts, directives, ECHO_MODULE, http2) as server:
                resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
                try:
                    crawl_with(name, server, "0.html", pages, ca_file=f"{keys}/ca.pem")
                finally:
                    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
                resumed = {hit.connection: hit.is_resumed for hit in server.wire()}
            print(f"    {len(resumed):,} handshakes, of which {sum(resumed.values()):,} resumed")


def http2() -> None:
    https(http2=True)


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


WORKS = (wide, narrow, memory, documents, chain, paced, https, http2, again)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    works = {work.__name__: work for work in WORKS}
    parser.add_argument("works", nargs="*", metavar="WORK", help="by default, all of them")
    parser.add_argument("--release", type=Path, help="an earlier release's command, as a peer")
    parser.add_argument("--without", default="", help="peers to leave out, with commas between")
    parser.add_argument("--rounds", type=int, default=1, help="turns each, whose mean counts")
    options = parser.parse_args()
    global ROUNDS
    ROUNDS = options.rounds
    if unknown := set(options.works) - set(works):
        parser.error(f"no work is named {min(unknown)}")
    if not MANUAL.is_dir():
        parser.error("the manual is missing; install Debian's postgresql-doc-15")
    if options.release:
        CRAWLERS["release"] = partial(run_crawl, command=options.release.absolute())
    for name in set(options.without.split(",")) - {"crawl"}:
        CRAWLERS.pop(name, None)
    if "scrapy" in CRAWLERS and not PEER_PYTHON.exists():
        parser.error("the peers are missing; run make bench-setup")
    for name in options.works or works:
        print(f"{name}; {hardware()}", flush=True)
        works[name]()


if __name__ == "__main__":
    main()
