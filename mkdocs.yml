site_name: crawl-assets
strict: true
use_directory_urls: false
exclude_docs: generate/
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
theme:
  name: material
  font: false # so that a page loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
extra_css: [style.css]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
nav:
  - Introduction: index.md
  - Guides:
      - quickstart.md
      - concepts.md
      - dagster.md
      - fetching.md
      - extracting.md
      - data.md
      - operating.md
      - scaling.md
      - extending.md
      - architecture.md
      - performance.md
  - Reference:
      - Job keys: reference/job.md
      - Commands: reference/commands.md
      - Tables and reasons: reference/tables.md
      - Python: reference/python.md
      - Dagster definitions: reference/dagster.md
      - HTTP API: reference/api.md
      - Environment variables: reference/variables.md
      - Metrics: reference/metrics.md
      - Size limits: reference/limits.md
  - contributing.md
