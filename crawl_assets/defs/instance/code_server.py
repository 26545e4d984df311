"""Starts Dagster's code server. Each run's process loads this module first, as `__mp_main__`."""

from crawl_assets.processes import tune_process

if __name__ == "__mp_main__":
    tune_process()
elif __name__ == "__main__":
    from dagster._cli import main
    from dagster._grpc import server

    from crawl_assets.defs.instance.reloading import ReloadingServer

    server.DagsterApiServer = ReloadingServer  # type: ignore[misc]
    main()
