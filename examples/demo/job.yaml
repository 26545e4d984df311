# `make demo` runs this job on a free port. To run it yourself:
#   .venv/bin/python examples/demo/run.py --serve     (serves the site on port 8000)
#   .venv/bin/crawl run examples/demo/job.yaml
name: demo
start: [http://127.0.0.1:8000/]

fetch:
  delay: 20ms # the site is our own; the default is 1s
  user_agent: demobot/1.0

items:
  article:
    match: ["/news/20*"]
    fields:
      title: {css: h1, required: true}
      desk: {css: .byline .desk}
      published: {css: .byline time, attr: datetime, type: datetime}
      tags: {css: .tag, many: true}
  product:
    match: ["/shop/items/*"]
    key: [sku]
    fields:
      sku: {css: .sku, required: true}
      name: {css: h1, required: true}
      maker: {css: .maker}
      price: {css: .price, type: money}
      stock: {css: .stock b, type: integer}
      picture: {css: .product img, attr: src, type: url}

exports:
  - {item: product, format: csv, to: "out/products-{date}.csv"}
