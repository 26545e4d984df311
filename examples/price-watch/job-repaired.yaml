# job.yaml after the redesign. Only the selector of the price differs.
name: price-watch
start: [http://127.0.0.1:8000/]

fetch:
  delay: 20ms # the shop is our own; the default is 1s

items:
  product:
    match: ["/products/*"]
    key: [sku]
    fields:
      sku: {css: .sku, required: true}
      name: {css: h1}
      brand: {css: .brand, type: entity, entity: organization}
      price: {css: ".offer .amount, .price", type: money}
    event:
      name: price
      fields: [name, price]

exports:
  - {table: events, rows: all, to: out/price-history.csv}

schedule: {cron: "0 4 * * *", timezone: UTC}
