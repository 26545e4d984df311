"""Dagster's code server, which loads the definitions again when the home's jobs change.

`dagster code-server start` reloads by replacing its process, which takes seconds and a second
process for good. Here only the ledger has changed, and never the code.
"""

import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from dagster._grpc import server
from dagster._grpc.__generated__.dagster_api_pb2 import ReloadCodeReply

from crawl_assets.defs.job_assets.definitions import job_versions
from crawl_assets.store.home import open_home

WATCH_SECONDS = 1.0


class ReloadingServer(server.DagsterApiServer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        loaded = None
        with suppress(Exception), open_home() as home:
            loaded = job_versions(home)
        super().__init__(*arguments, **options)
        threading.Thread(target=self._watch, args=(loaded,), name="jobs", daemon=True).start()

    def _watch(self, loaded: object) -> None:
        while True:
            # The daemon's ticks tell of a ledger that is down. A load meanwhile finds no jobs.
            with suppress(Exception), open_home() as home:
                while True:
                    if (now := job_versions(home)) != loaded:
                        self.ReloadCode()
                        loaded = now
                    time.sleep(WATCH_SECONDS)
            loaded = None
            time.sleep(WATCH_SECONDS)

    def ReloadCode(self, *_: Any) -> ReloadCodeReply:
        with self._reload_lock:
            self._loaded_repositories = server.LoadedRepositories(
                self._loadable_target_origin,
                entry_point=self._entry_point,
                container_image=self._container_image,
                container_context=self._container_context,
            )
            self._server_id = str(uuid.uuid4())  # which the daemon and the webserver watch
        return ReloadCodeReply()
