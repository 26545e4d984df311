name: shop
start: [http://127.0.0.1:8000/shop/]
scope: {include: ["/shop/*"]}
fetch: {delay: 20ms} # the site is our own; the default is 1s

items:
  product:
    match: ["/shop/items/*"]
    key: [sku]
    fields:
      sku: {css: .sku, required: true}
      name: {css: h1}
      price: {css: .price, type: money}

schedule: {cron: "0 4 * * *"}
