"""An invented shop on 127.0.0.1, whose prices and design depend on the night."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

REDESIGNED_ON = 4
# Each product's name, brand, and price on nights 1 to 5.
PRODUCTS = {
    "K-1": ("Storm kettle", "Fernhollow", ["49.00", "49.00", "39.00", "39.00", "49.00"]),
    "L-2": ("Harbour lantern", "Fernhollow", ["72.50", "72.50", "72.50", "64.90", "64.90"]),
    "M-3": ("Enamel mug", "Quillmere", ["9.95"] * 5),
    "C-4": ("Pocket compass", "Quillmere", ["24.00", "24.00", "26.00", "26.00", "26.00"]),
}


def page_at(path: str, night: int) -> str | None:
    if path == "/":
        links = (f'<li><a href="/products/{sku}">{one[0]}</a>' for sku, one in PRODUCTS.items())
        return f"<!doctype html><title>The shop</title><ul>{''.join(links)}</ul>"
    if (sku := path.removeprefix("/products/")) not in PRODUCTS:
        return None
    name, brand, prices = PRODUCTS[sku]
    price = f'<p class="price">€{prices[night - 1]}</p>'
    if night >= REDESIGNED_ON:
        price = f'<div class="offer">Now <b class="amount">€{prices[night - 1]}</b></div>'
    return f"""<!doctype html><title>{name}</title><h1>{name}</h1>
        <p>By <span class="brand">{brand}</span>, no. <span class="sku">{sku}</span></p>{price}"""


class Shop(ThreadingHTTPServer):
    night = 1
    requests = 0

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        self.server.requests += 1
        body = (page_at(self.path, self.server.night) or "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
