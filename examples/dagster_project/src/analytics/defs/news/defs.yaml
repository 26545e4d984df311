type: crawl_assets.CrawlJobComponent
attributes:
  job: news.yaml
  key_prefix: web
