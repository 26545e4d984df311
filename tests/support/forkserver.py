"""Starting the product's processes by forking one that has done their imports.

Imports are two thirds of a small crawl's CPU. What is forked is still a process of its own, which
runs the real entry point with its own arguments, environment, folder and pipes. It is not its
starter's child, so tests of kills and of process trees start theirs with `subprocess`.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

COMMAND = str(Path(sys.executable).with_name("crawl"))
HELPER = [sys.executable, "-P", "-m", "crawl_assets.processes"]
# What each kind of process would import anyway. None of it reads the environment.
_ENGINE = [
    *("crawl_assets.engine.loop", "crawl_assets.export.finish", "crawl_assets.jobs.load"),
    *("pyarrow.compute", "pyarrow.parquet", "sqlalchemy.dialects.sqlite"),
]
IMPORTS = {
    COMMAND: ["crawl_assets.app.cli.main", *_ENGINE],
    "crawl_assets.extract.": [
        *("crawl_assets.extract.batch", "crawl_assets.extract.documents"),
        *("dateutil.relativedelta", "numpy.ma", "pyarrow.parquet"),
    ],
    "crawl_assets.defs.": [
        *("crawl_assets.defs.instance.storage", "crawl_assets.defs.job_assets.definitions"),
        *("crawl_assets.defs.follow", "upath.core", *_ENGINE),
    ],
    "tests.support.dying": _ENGINE,
}
PLAIN_OPTIONS = {"stdin", "stdout", "stderr", "env", "cwd", "text", "process_group"}
_server = None  # in a forked process, the socket to the server that made it


def _read_at_start(env):
    starts = ("PYTHON", "LC_", "LANG", "OPENBLAS_CORE", "OPENBLAS_L2", "LD_")
    return {name: value for name, value in env.items() if name.startswith(starts)}


@cache
def _start_server():
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        env = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME")}
        process = subprocess.Popen(
            command, pass_fds=[theirs.fileno()], process_group=0, env=env | _AT_START
        )
    return ours, process


class _Forked(subprocess.Popen):
    def _execute_child(self, args, _program, _before, _close, _keep, cwd, env, *rest):
        pipes = rest[3:9]
        streams = [own if fd == -1 else fd for own, fd in enumerate((pipes[0], pipes[3], pipes[5]))]
        self._line, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(_server or _start_server()[0], [b"."], [theirs.fileno(), *streams])
        asked = [list(args), os.fspath(cwd or os.getcwd()), dict(env or os.environ)]
        self._line.sendall(json.dumps(asked, default=os.fspath).encode() + b"\n")
        self.pid = int(self._line.recv(10, socket.MSG_WAITALL))
        self._close_pipe_fds(*pipes)

    def _try_wait(self, flags):
        if flags & os.WNOHANG and not select.select([self._line], [], [], 0)[0]:
            return 0, 0
        with self._line:
            return self.pid, int(self._line.recv(10, socket.MSG_WAITALL))

    def _internal_poll(self, *_, **__):
        try:
            return self.wait(0)
        except subprocess.TimeoutExpired:
            return None


def _name(command):
    return command[len(HELPER)] if command[: len(HELPER)] == HELPER else command[0]


def popen(command, **options):
    """Like `subprocess.Popen`, which it calls for whatever a fork could not do faithfully."""
    is_plain = options.keys() <= PLAIN_OPTIONS
    is_alike = _read_at_start(options.get("env") or os.environ) == _AT_START
    can_fork = is_plain and is_alike and _name(command).startswith(tuple(IMPORTS))
    return (_Forked if can_fork else subprocess.Popen)(command, **options)


def run_module(module, *arguments):
    """Gives its exit status."""
    with popen([*HELPER, module, *map(str, arguments)]) as process:
        try:
            return process.wait()
        finally:
            process.kill()


_AT_START = _read_at_start(os.environ)
# Stands in for `subprocess` in crawl_assets.processes.
FORKING = SimpleNamespace(**vars(subprocess) | {"Popen": popen})


def _run(command, cwd, env, streams):
    import crawl_assets.processes

    crawl_assets.processes.subprocess = FORKING
    for own, fd in enumerate(streams):
        os.dup2(fd, own)
        os.close(fd)
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        like = getattr(sys, name)
        stream = os.fdopen(fd, like.mode, 1 if fd else -1, like.encoding, like.errors, "\n", False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.setpgid(0, 0)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    status = 0
    try:
        if command[0] == COMMAND:
            sys.argv = command
            runpy.run_path(COMMAND, run_name="__main__")
        else:
            sys.argv = command[len(HELPER) :]
            crawl_assets.processes.tune_process()
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def _run_and_report(line, asked, streams):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (pid := os.fork()):
        line.close()
        _run(*asked, streams)
    for fd in streams:
        os.close(fd)
    line.sendall(b"%10d" % pid)
    line.sendall(b"%10d" % os.waitpid(pid, 0)[1])


def _serve(tests):
    global _server
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    forks, _server = socket.socketpair()
    while fds := socket.recv_fds(select.select([tests, forks], [], [])[0][0], 1, 4)[1]:
        with socket.socket(fileno=fds[0]) as line, line.makefile() as text:
            asked = json.loads(text.readline())
            for kind, modules in IMPORTS.items():
                for module in modules if _name(asked[0]).startswith(kind) else ():
                    import_module(module)
            if model := sys.modules.get("crawl_assets.jobs.model"):
                model.Job.model_rebuild()  # which each process would do at its first job
            gc.freeze()
            if not os.fork():
                try:
                    text.close()
                    tests.close()
                    forks.close()
                    _run_and_report(line, asked, fds[1:])
                finally:
                    os._exit(1)
        for fd in fds[1:]:
            os.close(fd)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
