sources:
  - name: shop
    database: crawl
    tables:
      - name: product_current
        config:
          meta:
            dagster:
              asset_key: [web, shop, product]
