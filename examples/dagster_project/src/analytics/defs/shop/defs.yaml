type: crawl_assets.CrawlJobComponent
attributes:
  job: shop.yaml
  key_prefix: web
  freshness_policy: "{{ dg.FreshnessPolicy.time_window(fail_window=datetime.timedelta(days=2)) }}"
