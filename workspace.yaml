load_from:
  - python_module:
      module_name: crawl_assets.defs.definitions
      location_name: crawl_assets
