"""CPU per request of the crawler's HTTP client and its peers, against nginx on loopback.

    python -m benchmarks.transports [--tls | --http2] [--hosts 64] [--requests 20000]

Each client runs in its own process under uvloop and 1,024 open files. Absent peers are skipped.
"""

import argparse
import asyncio
import contextlib
import importlib.util
import multiprocessing
import os
import resource
import shutil
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import trustme
import uvloop

from crawl_assets.web.http import AddressGuard, Client, Request, Route

Get = Callable[[str], Awaitable[bytes]]

PAGE = (b"<p>" + b"words " * 10 + b"\n") * 256  # 16 KiB
HEADERS = [("User-Agent", "benchmark/1.0"), ("Accept", "*/*"), ("Accept-Encoding", "identity")]
TIMEOUT_SECONDS = 30
MODULES = {
    "crawl-assets": "resources",
    "aiohttp": "aiohttp",
    "httpx-aiohttp": "httpx_aiohttp",
    "httpx": "httpx",
}
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {{ worker_connections 8192; }}
http {{
    access_log off; keepalive_requests 1000000; default_type text/html;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    root .; ssl_protocols TLSv1.3;
    {servers}
}}
"""


@contextlib.asynccontextmanager
async def open_client(name: str, ca_file: str | None) -> AsyncIterator[Get]:
    if name == "crawl-assets":
        client, route = (
            Client(AddressGuard([], ["127.0.0.0/8"])),
            Route(ca_file, "none", http2=True),
        )

        async def get(url: str) -> bytes:
            request = Request(url, HEADERS, route=route)
            return (await client.send(request, timeout=TIMEOUT_SECONDS, max_body=1 << 24)).body

        yield get
        await client.close()
        return
    context = ssl.create_default_context(cafile=ca_file)
    if name == "httpx":
        import httpx

        # A pool for each origin is httpx's fastest arrangement.
        pools: dict[str, httpx.AsyncBaseTransport] = {}

        def pool_for(url: str) -> httpx.AsyncBaseTransport:
            if url not in pools:
                pools[url] = httpx.AsyncHTTPTransport(verify=context)
            return pools[url]

        yield through_httpx(pool_for)
        for pool in pools.values():
            await pool.aclose()
        return
    import aiohttp

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=context),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
        auto_decompress=False,
    ) as session:
        if name == "httpx-aiohttp":
            from httpx_aiohttp import AiohttpTransport

            transport = AiohttpTransport(client=session)
            yield through_httpx(lambda url: transport)
            return

        async def get_with_aiohttp(url: str) -> bytes:
            async with session.get(url, headers=HEADERS, allow_redirects=False) as response:
                return await response.read()

        yield get_with_aiohttp


def through_httpx(transport_for: Callable) -> Get:
    """Calls the transport directly, which spares it the cost of httpx's client."""
    import httpx

    async def get(url: str) -> bytes:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            request = httpx.Request("GET", url, headers=HEADERS)
            response = await transport_for(url).handle_async_request(request)
            return b"".join([part async for part in response.aiter_raw()])

    return get


def measure(name: str, urls: list[str], ca_file: str | None, requests: int, tasks: int) -> float:
    """Milliseconds of user and system CPU for one request, connecting included."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard_limit))
    numbers = iter(range(requests))

    async def work(get: Get) -> None:
        for number in numbers:
            if await get(urls[number % len(urls)]) != PAGE:
                raise RuntimeError(f"{name} read a wrong body")

    async def run() -> float:
        async with open_client(name, ca_file) as get:
            await get(urls[0])  # imports and the TLS context are not a cost per request
            started = time.process_time()
            await asyncio.gather(*(work(get) for _ in range(tasks)))
            return (time.process_time() - started) * 1000 / requests

    return uvloop.run(run())


def server_blocks(folder: Path, hosts: list[str], port: int, listen: str) -> Iterator[str]:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    # One certificate naming thousands of hosts would cost more to parse than all else.
    for at in range(0, len(hosts), 10):
        group = hosts[at : at + 10]
        lines = [f"listen {host}:{port} {listen};" for host in group]
        if listen:
            certificate = authority.issue_cert(*group).private_key_and_cert_chain_pem
            certificate.write_to_path(folder / f"{at}.pem")
            lines.append(f"ssl_certificate {at}.pem; ssl_certificate_key {at}.pem;")
        yield f"server {{ {' '.join(lines)} }}"


@contextlib.contextmanager
def nginx(folder: Path, hosts: list[str], listen: str) -> Iterator[list[str]]:
    """`listen` is empty for plain HTTP, or else holds the parameters of that directive."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        sys.exit("This benchmark needs nginx.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "page").write_bytes(PAGE)
    servers = "\n".join(server_blocks(folder, hosts, port, listen))
    (folder / "nginx.conf").write_text(NGINX_CONFIG.format(servers=servers))
    process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection((hosts[-1], port)):
                break
            time.sleep(0.05)
        else:
            sys.exit("nginx did not start.")
        yield [f"{'https' if listen else 'http'}://{host}:{port}/page" for host in hosts]
    finally:
        process.terminate()
        process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tls", action="store_true")
    parser.add_argument("--http2", action="store_true", help="TLS, and the server offers HTTP/2")
    parser.add_argument("--hosts", type=int, default=64)
    parser.add_argument("--tasks", type=int, default=64, help="requests in flight")
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clients", nargs="+", choices=MODULES, default=list(MODULES))
    options = parser.parse_args()
    names = [name for name in options.clients if importlib.util.find_spec(MODULES[name])]
    for name in sorted(set(options.clients) - set(names)):
        print(f"{name}: skipped, not installed")
    hosts = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(options.hosts)]
    costs: dict[str, list[float]] = {name: [] for name in names}
    listen = "ssl http2" if options.http2 else "ssl" if options.tls else ""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, nginx(Path(folder), hosts, listen) as urls:
        ca_file = f"{folder}/ca.pem" if listen else None
        for name in names * options.rounds:
            with ProcessPoolExecutor(1, spawn) as process:
                job = process.submit(measure, name, urls, ca_file, options.requests, options.tasks)
                costs[name].append(job.result())
    for name, each in costs.items():
        median = statistics.median(each)
        ratio = median / statistics.median(costs[names[0]])
        print(f"{name:14} {median:.3f} ms CPU ({min(each):.3f} to {max(each):.3f})  {ratio:.1f}x")


if __name__ == "__main__":
    main()
