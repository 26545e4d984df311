"""Starting this program's own helper processes."""

import atexit
import gc
import os
import runpy
import subprocess
import sys
from typing import Any

# Parsing a page takes megabytes and frees them. By default glibc hands them back to the system
# each time, and faulting them in again costs nearly as much as the parse.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**24), "MALLOC_MMAP_THRESHOLD_": str(2**23)}


def tune_process() -> None:
    """For this program's own processes, before their imports."""
    # Imports and crawls make many objects and few cycles, so most collections find nothing.
    gc.set_threshold(50_000, 20, 50)
    # The last collection, at exit, would walk every imported module for nothing.
    atexit.register(gc.freeze)
    # numpy would start a thread for every core, which nothing here uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps tens of megabytes for each thread that has used it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # pydantic would read every installed package's metadata, to look for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def start_module(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Its standard input is a pipe, whose closing tells it that this process has gone.

    It has its own process group, so that Ctrl-C reaches only the parent, which then stops it.
    -P keeps the user's folder off its import path.
    """
    command = [sys.executable, "-P", "-m", "crawl_assets.processes", module, *arguments]
    options["env"] = _KEEP_FREED_MEMORY | options.get("env", dict(os.environ))
    return subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0, **options)


if __name__ == "__main__":
    tune_process()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
