"""Asking one parent process for extraction processes, and ending them all."""

import os
import signal
import socket
from contextlib import suppress

from crawl_assets.processes import start_module


class Forks:
    """For one thread at a time, though any may call `end`."""

    def __init__(self) -> None:
        self._line, theirs = socket.socketpair()
        with theirs:
            self._parent = start_module("crawl_assets.extract.worker", stdout=theirs)
        self._has_answered = False

    def _tell(self, order: bytes) -> None:
        assert self._parent.stdin
        os.write(self._parent.stdin.fileno(), order)

    def fork(self) -> list[int]:
        """The pipes to a new process and from it, or none if the parent has ended."""
        with suppress(OSError, ValueError):
            self._tell(b"+")
            pipes = socket.recv_fds(self._line, 1, 2)[1]
            self._has_answered = True
            return pipes
        return []

    def end(self) -> None:
        assert self._parent.stdin
        if self._has_answered:  # otherwise its imports are not waited for
            with suppress(OSError, ValueError):
                self._tell(b".")
            self._parent.wait()
        with suppress(OSError):  # a parent that was killed has left its children
            os.killpg(self._parent.pid, signal.SIGKILL)
        self._parent.kill()
        self._parent.wait()
        self._parent.stdin.close()
        self._line.close()
