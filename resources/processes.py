"""Starting this program's own helper processes."""

import subprocess
import sys
from typing import Any


def start_module(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Its standard input is a pipe, whose closing tells it that this process has gone.

    It has its own process group, so that Ctrl-C reaches only the parent, which then stops it.
    -P keeps the user's folder off its import path.
    """
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0, **options)
