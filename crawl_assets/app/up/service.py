"""One of Dagster's programs, as a child of `crawl up` that cannot outlive it."""

import os
import runpy
import signal
import sys
import threading


def _die_with_parent(pipe: int) -> None:
    while os.read(pipe, 1):
        pass
    os.killpg(0, signal.SIGKILL)


def main(module: str, *arguments: str) -> None:
    # A script's background job ignores SIGINT, and Dagster treats SIGTERM as it finds SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_die_with_parent, args=(os.dup(0),), daemon=True).start()
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
