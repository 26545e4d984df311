analytics:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: "{{ env_var('WAREHOUSE') }}"
      attach:
        - path: "{{ env_var('CRAWL_HOME') }}/crawl.duckdb"
          alias: crawl
          read_only: true
