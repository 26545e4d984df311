"""Starting an engine's process, and what its parent can tell it: a byte each, which stops it."""

import json
import os
import subprocess
from contextlib import suppress

from crawl_assets.processes import start_module
from crawl_assets.store.home import Home

PAUSE = b"p"
HAND_ON = b"h"  # the crawl stays running, for a sensor to take over
# How long a process that was told to stop has to seal its work.
SEAL_SECONDS = 10


def start_engine(home: Home, *words: str, stderr: int | None = None) -> "subprocess.Popen[bytes]":
    """Its journal comes on its output."""
    env, module = os.environ | home.variables(), "crawl_assets.engine.process"
    process = start_module(module, *words, stdout=subprocess.PIPE, stderr=stderr, env=env)
    send(process, json.dumps(home.vault.given).encode() + b"\n")
    return process


def send(process: "subprocess.Popen[bytes]", data: bytes) -> None:
    assert process.stdin
    with suppress(OSError):
        process.stdin.write(data)
        process.stdin.flush()
